#include "fuzz/mutation.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <vector>

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace proa::fuzz {
namespace {

using Wire = protozero::pbf_wire_type;

struct Field {
  uint32_t tag;
  Wire wire;
  uint64_t number = 0;
  std::string bytes = {};
};

/// None, if the bytes are no message.
std::vector<Field> FieldsOf(std::string_view message) try {
  std::vector<Field> fields;
  for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
    Field field = {reader.tag(), reader.wire_type()};
    if (field.wire == Wire::varint) field.number = reader.get_uint64();
    if (field.wire == Wire::fixed32) field.number = reader.get_fixed32();
    if (field.wire == Wire::fixed64) field.number = reader.get_fixed64();
    if (field.wire == Wire::length_delimited) field.bytes = reader.get_string();
    fields.push_back(std::move(field));
  }
  return fields;
} catch (const protozero::exception&) {
  return {};
}

std::string MessageOf(const std::vector<Field>& fields) {
  std::string message;
  protozero::pbf_writer writer(message);
  for (const auto& [tag, wire, number, bytes] : fields) {
    if (wire == Wire::varint) writer.add_uint64(tag, number);
    if (wire == Wire::fixed32) writer.add_fixed32(tag, static_cast<uint32_t>(number));
    if (wire == Wire::fixed64) writer.add_fixed64(tag, number);
    if (wire == Wire::length_delimited) writer.add_string(tag, bytes);
  }
  return message;
}

constexpr std::array kOddFloats = {0.0F, -1.0F, 0.5F, 3.0F, 1e-30F, 1e30F, INFINITY, NAN};

/// Raw bytes are often the int64 sizes or axes that an operator takes as a tensor.
void MutateRaw(std::string& bytes, std::mt19937& random) {
  std::array<char, sizeof(int64_t)> word = {};
  if (bytes.empty() || bytes.size() % word.size() != 0 || random() % 4 == 0) {
    bytes = MutatedBytes(bytes);
    return;
  }
  char* place = &bytes[random() % (bytes.size() / word.size()) * word.size()];
  std::copy_n(place, word.size(), word.data());
  word = std::bit_cast<decltype(word)>(MutatedNumber(std::bit_cast<int64_t>(word), random));
  std::ranges::copy(word, place);
}

}  // namespace

int64_t MutatedNumber(int64_t old, std::mt19937& random) {
  constexpr auto kEdges = std::to_array<int64_t>({INT64_MIN, INT32_MIN, -9, 255, 65'536, INT32_MAX,
                                                  int64_t{1} << 32, int64_t{1} << 62, INT64_MAX});
  if (random() % 3 == 0) return kEdges[random() % kEdges.size()];
  return static_cast<int64_t>((random() % 2 == 0 ? old : 1) + random() % 7 - uint64_t{3});
}

std::string MutatedBytes(std::string_view bytes) {
  constexpr size_t kMostAdded = 16;
  std::string changed(bytes);
  changed.resize(bytes.size() + kMostAdded);
  changed.resize(
      LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(changed.data()), bytes.size(), changed.size()));
  return changed;
}

std::string MutatedMessage(std::string_view message, std::mt19937& random) {
  std::vector<Field> fields = FieldsOf(message);
  if (fields.empty()) {
    std::string bytes(message);
    MutateRaw(bytes, random);
    return bytes;
  }
  // Larger fields hold more to change, but a tensor's elements must not crowd out the rest.
  std::vector<double> weights;
  for (const Field& field : fields) weights.push_back(std::sqrt(field.bytes.size() + 4));
  const auto chosen =
      fields.begin() + std::discrete_distribution(weights.begin(), weights.end())(random);
  if (const auto choice = random() % 24; choice == 0) {
    fields.erase(chosen);
  } else if (choice == 1) {
    fields.insert(chosen, Field(*chosen));
  } else if (chosen->wire == Wire::length_delimited) {
    chosen->bytes = MutatedMessage(chosen->bytes, random);
  } else if (chosen->wire == Wire::fixed32) {
    chosen->number = std::bit_cast<uint32_t>(kOddFloats[random() % kOddFloats.size()]);
  } else {
    chosen->number = MutatedNumber(static_cast<int64_t>(chosen->number), random);
  }
  return MessageOf(fields);
}

std::string MutatedJson(std::string_view text, std::mt19937& random) {
  const auto token_of = [&](std::string_view letters) {
    const size_t inside =
        std::min(text.find_first_of(letters, random() % text.size()), text.size());
    const size_t begin = text.find_last_not_of(letters, inside) + 1;
    return text.substr(begin, text.find_first_not_of(letters, begin) - begin);
  };
  if (text.empty()) return {};
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz_0123456789";
  const bool is_number = random() % 4 != 0;
  const std::string_view token = token_of(is_number ? "-0123456789" : kLetters);
  const std::string replacement =
      is_number ? std::to_string(
                      MutatedNumber(std::strtoll(std::string(token).c_str(), nullptr, 10), random))
                : std::string(token_of(kLetters));
  return std::string(text).replace(token.data() - text.data(), token.size(), replacement);
}

}  // namespace proa::fuzz
