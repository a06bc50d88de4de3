// Damaged files, here where the sanitizers watch. tests/python checks sound ones against NumPy.

#include "tensor/npy.h"

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "proa/error.h"
#include "tensor/npz.h"

namespace proa::core {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

std::string NpyFile(const std::string& header, const std::string& data) {
  return std::string(kNpyMagic) + std::string{1, 0, static_cast<char>(header.size()), 0} + header +
         data;
}

std::string BytesFile(const std::string& shape) {
  return NpyFile("{'descr': '|u1', 'fortran_order': False, 'shape': " + shape + "}", "abcdef");
}

template <class T>
std::vector<T> Values(const Tensor& tensor) {
  return {tensor.values<T>().begin(), tensor.values<T>().end()};
}

/// Parses a copy of exactly the file's size, so that a read past its end is caught.
bool IsRefused(const auto& parse, std::string_view file) {
  const std::vector<char> exact(file.begin(), file.end());
  try {
    parse({exact.data(), exact.size()});
    return false;
  } catch (const InputError&) {
    return true;
  }
}

std::string Archive() {
  const float values[] = {1, 2, 3, 4, 5, 6};
  const NamedView tensors[] = {{"/a", TensorView(values, {2, 3})}, {"b", TensorView(values, {})}};
  return SerializeNpz(tensors);
}

TEST(Npy, ReadsHeadersOfOldAndForeignWriters) {
  const Tensor tensor =
      ParseNpy(NpyFile(R"({"shape":(2L,3L,),"fortran_order":True,"descr":"u1"})", "abcdef"));
  EXPECT_THAT(tensor.shape(), ElementsAre(2, 3));
  EXPECT_THAT(Values<uint8_t>(tensor), ElementsAre('a', 'c', 'e', 'b', 'd', 'f'));
}

TEST(Npy, ReadsAnyNonzeroByteAsTrue) {
  const Tensor tensor =
      ParseNpy(NpyFile("{'descr': '|b1', 'fortran_order': False, 'shape': (2,)}", {0, 7}));
  const auto* bytes = static_cast<const uint8_t*>(tensor.data());
  EXPECT_THAT(std::vector(bytes, bytes + 2), ElementsAre(0, 1));
}

TEST(Npy, ExplainsBadHeaders) {
  const std::pair<std::string, std::string> cases[] = {
      {BytesFile("(1000000000000,)"), "the data needs 1000000000000 bytes, and 6 are left"},
      {BytesFile("(4294967296, 4294967296)"), "is too large"},
      {BytesFile("(0, 4294967296, 4294967296)"), "is too large"},
      {BytesFile("(99999999999999999999,)"), "expected a size"},
      {BytesFile("(-1,)"), "expected a size"},
      {BytesFile("(2 3)"), "expected )"},
      {NpyFile("{'descr': '|u1'}", ""), "lacks"},
      {NpyFile("{'colour': 'red'}", ""), "unknown key 'colour'"},
      {NpyFile("{'descr", ""), "expected a string"},
      {std::string(kNpyMagic) + std::string{4, 0}, "version 4"},
      {std::string(kNpyMagic) + std::string{2, 0} + "\xFF\xFF\xFF\xFF", "needs 4294967295 bytes"},
  };
  for (const auto& bad : cases) {
    EXPECT_THAT([&] { ParseNpy(bad.first); }, ThrowsMessage<InputError>(HasSubstr(bad.second)));
  }
}

TEST(Npy, RefusesEveryPrefix) {
  const std::string file = BytesFile("(2, 3)");
  ASSERT_FALSE(IsRefused(ParseNpy, file));
  for (size_t size = 0; size < file.size(); ++size) {
    EXPECT_TRUE(IsRefused(ParseNpy, file.substr(0, size))) << size;
  }
}

TEST(Npy, CannotHoldBFloat16) {
  const BFloat16 one = {0x3F80};
  EXPECT_THAT([&] { SerializeNpy(TensorView(&one, {1})); },
              ThrowsMessage<InputError>(HasSubstr("no type bfloat16")));
}

TEST(Npz, RefusesEveryPrefix) {
  const std::string file = Archive();
  for (size_t size = 0; size < file.size(); ++size) {
    EXPECT_TRUE(IsRefused(ParseNpz, file.substr(0, size))) << size;
  }
}

TEST(Npz, NoDamagedByteChangesAValueUnnoticed) {
  const std::string sound = Archive();
  for (size_t at = 0; at < sound.size(); ++at) {
    std::string file = sound;
    file[at] = static_cast<char>(~file[at]);
    if (IsRefused(ParseNpz, file)) continue;
    EXPECT_THAT(Values<float>(ParseNpz(file)[size_t{0}]), ElementsAre(1, 2, 3, 4, 5, 6)) << at;
  }
}

TEST(Npz, RefusesTwoTensorsOfOneName) {
  const float one = 1;
  const NamedView tensors[] = {{"a", TensorView(&one, {})}, {"a", TensorView(&one, {})}};
  EXPECT_THAT([&] { SerializeNpz(tensors); },
              ThrowsMessage<InputError>(HasSubstr("two tensors are named 'a'")));
}

}  // namespace
}  // namespace proa::core
