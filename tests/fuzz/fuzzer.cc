// libFuzzer's entry points for each reader, which --reader=NAME chooses. A model goes on from its
// reader through the optimizer to a small run. Any failure but a proa::Error is a finding.

#include <algorithm>
#include <cstring>

#include "api/random_data.h"
#include "base/arithmetic.h"
#include "base/check.h"
#include "formats/native/schema.h"
#include "fuzz/mutation.h"
#include "proa/proa.h"
#include "tensor/npy.h"
#include "tensor/npz.h"
#include "tensor/pdtensors.h"

namespace proa::fuzz {
namespace {

using core::native::Header;

/// A model's input to the fuzzer is its file, and then this and its weights if it has any.
constexpr std::string_view kSeparator = "\n--weights--\n";

std::pair<std::string_view, std::string_view> ModelAndWeights(std::string_view input) {
  const size_t end = input.find(kSeparator);
  if (end == std::string_view::npos) return {input, {}};
  return {input.substr(0, end), input.substr(end + kSeparator.size())};
}

void RunOnSmallInputs(const Engine& engine, uint64_t seed) {
  constexpr double kMostElements = 1 << 18;
  core::RandomTensors random(seed, 2);
  const int64_t largest = random.Between(0, 1) == 0 ? 3 : 12;
  std::vector<NamedTensor> inputs;
  for (const TensorInfo& info : engine.inputs()) {
    double elements = 1;
    for (const Size& size : info.shape) {
      const auto* fixed = std::get_if<int64_t>(&size);
      elements *= static_cast<double>(fixed != nullptr ? *fixed : largest);
    }
    if (elements > kMostElements || info.lod_level > 3) return;
    // Some indices are out of range, but in most runs none is.
    const bool is_wild = IsFloat(info.dtype) || random.Between(0, 3) == 0;
    const RandomData data = {info.dtype, is_wild ? -5.0 : 0, is_wild ? 9.0 : 2, info.lod_level};
    inputs.push_back({info.name, random.Draw(info.shape, data, [&](size_t) {
                        return random.Between(largest == 3 ? 0 : largest, largest);
                      })});
  }
  engine.Run(Tensors(std::move(inputs)).Views());
}

void LoadAndRun(std::string_view input) {
  const auto [model, weights] = ModelAndWeights(input);
  const uint64_t seed = std::hash<std::string_view>()(input);
  // A model may loop without end, or ask for any amount of arithmetic.
  const CancelScope scope({.timeout = 0.5});
  RunOnSmallInputs(
      LoadFromMemory(std::as_bytes(std::span(model)), std::as_bytes(std::span(weights)),
                     {.threads = 1, .precision = seed % 8 == 0 ? "int16" : "fp32"}),
      seed);
}

using Mutation = std::string (*)(std::string_view, std::mt19937&);

/// Mostly keeps the length, as formats with offsets need.
std::string MutatedWord(std::string_view bytes, std::mt19937& random) {
  if (bytes.size() < sizeof(int32_t) || random() % 2 == 0) return MutatedBytes(bytes);
  std::string changed(bytes);
  char* place = &changed[random() % (bytes.size() - sizeof(int32_t) + 1)];
  int32_t word = 0;
  std::memcpy(&word, place, sizeof word);
  word = static_cast<int32_t>(MutatedNumber(word, random));
  std::memcpy(place, &word, sizeof word);
  return changed;
}

template <Mutation kMutated>
std::string MutatedModel(std::string_view input, std::mt19937& random) {
  const auto [model, weights] = ModelAndWeights(input);
  return core::Format("{}{}{}", kMutated(model, random), kSeparator, weights);
}

std::string MutatedWeights(std::string_view input, std::mt19937& random) {
  const auto [model, weights] = ModelAndWeights(input);
  return core::Format("{}{}{}", model, kSeparator, MutatedWord(weights, random));
}

/// The checksum guards against accidents alone, so this mends it as an attacker would.
std::string MutatedEngine(std::string_view file, std::mt19937& random) {
  const auto aligned = [](size_t size) {
    return static_cast<size_t>(core::RoundUp(size, core::native::kElementAlignment));
  };
  Header header = {};
  if (file.size() < sizeof header) return MutatedBytes(file);
  std::memcpy(&header, file.data(), sizeof header);
  const std::string_view graph = file.substr(sizeof header, header.graph_size);
  std::string changed = std::string(sizeof header, 0) + MutatedMessage(graph, random);
  header.graph_size = changed.size() - sizeof header;
  if (const size_t elements = aligned(sizeof header + graph.size()); elements < file.size()) {
    changed.resize(aligned(changed.size()));
    changed += file.substr(elements);
  }
  header.file_size = changed.size();
  std::memcpy(changed.data(), &header, sizeof header);
  header.checksum = core::native::ChecksumOf(changed);
  std::memcpy(changed.data(), &header, sizeof header);
  return changed;
}

struct Reader {
  std::string_view name;
  Mutation mutate;
  void (*read)(std::string_view) = LoadAndRun;
};

constexpr Reader kReaders[] = {
    {"program-desc", MutatedModel<MutatedMessage>},
    {"pir", MutatedModel<MutatedJson>},
    {"weights", MutatedWeights},
    {"nb", MutatedWord},
    {"onnx", MutatedMessage},
    {"proa", MutatedEngine},
    {"pdtensors", MutatedWord, [](std::string_view file) { core::ParsePaddleTensors(file); }},
    {"npy", MutatedWord, [](std::string_view file) { core::ParseNpy(file); }},
    {"npz", MutatedWord, [](std::string_view file) { core::ParseNpz(file); }},
};

const Reader* reader = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  for (const std::string_view argument : std::span(*arguments, *count)) {
    for (const Reader& known : kReaders) {
      if (argument == core::Format("--reader={}", known.name)) reader = &known;
    }
  }
  core::Require<InputError>(reader != nullptr, "give --reader=NAME");
  // Low, so that what passes them is quick even under the sanitizers.
  SetLimit("run_bytes", 16 << 20);
  SetLimit("tensor_bytes", 4 << 20);
  SetLimit("unzipped_bytes", 4 << 20);
  SetLimit("nodes", 5'000);
  SetLimit("folded_elements", 1 << 20);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) try {
  reader->read({reinterpret_cast<const char*>(data), size});
  return 0;
} catch (const Error&) {
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  std::mt19937 random(seed);
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const std::string changed =
      random() % 16 == 0 ? MutatedBytes(input) : reader->mutate(input, random);
  const size_t kept = std::min(changed.size(), max_size);
  std::copy_n(changed.begin(), kept, data);
  return kept;
}

}  // namespace proa::fuzz
