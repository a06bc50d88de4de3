// What a C++ program is told when its model or its input is wrong.

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <vector>

#include "proa/proa.h"
#include "support/temporary_folder.h"

namespace proa {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

/// Computes x @ [[0, 1], [2, 3], [4, 5]] + [10, 20].
fs::path LinearModel() { return fs::path(PROA_SOURCE_DIR) / "tests/data/linear"; }

constexpr float kValues[] = {1, 2, 3, 4, 5, 6};

void ExpectWorks(const Engine& engine) {
  const Tensors outputs = engine.Run({{"x", TensorView(kValues, {2, 3})}});
  const std::span y = outputs["fetch_name_0"].values<float>();
  EXPECT_THAT(std::vector(y.begin(), y.end()), ElementsAre(26, 42, 44, 69));
}

/// Gives each test a copy of the model to damage.
class BadModel : public InTemporaryFolder {
 protected:
  void SetUp() override {
    InTemporaryFolder::SetUp();
    fs::copy(LinearModel(), folder_);
  }

  void Cut(const char* name) {
    fs::resize_file(folder_ / name, fs::file_size(folder_ / name) - 10);
  }

  static void ExpectRefused(const fs::path& path, const char* file, const char* cause) {
    EXPECT_THAT([&] { Load(path); },
                ThrowsMessage<ModelError>(AllOf(HasSubstr(file), ContainsRegex(cause))));
  }
};

constexpr const char* kCut = "cut|truncated|ends";

TEST_F(BadModel, Missing) {
  ExpectRefused(folder_ / "absent.onnx", "absent.onnx", "[Nn]o such file");
}

TEST_F(BadModel, Foreign) {
  std::ofstream(folder_ / "page.onnx") << "<!DOCTYPE html><title>404</title>";
  ExpectRefused(folder_ / "page.onnx", "page.onnx", "not an? .*model");
}

TEST_F(BadModel, CutProgram) {
  Cut("inference.json");
  ExpectRefused(folder_, "inference.json", kCut);
}

TEST_F(BadModel, CutWeights) {
  Cut("inference.pdiparams");
  ExpectRefused(folder_, "inference.pdiparams", kCut);
}

TEST_F(BadModel, MissingWeights) {
  fs::remove(folder_ / "inference.pdiparams");
  ExpectRefused(folder_, "inference.pdiparams", "weights");
}

TEST_F(BadModel, AnUnusualFolderNameIsNoFault) {
  const fs::path folder = folder_ / u8"模型 🚣";
  fs::copy(LinearModel(), folder);
  ExpectWorks(Load(folder));
}

class BadInput : public ::testing::Test {
 protected:
  void ExpectRefused(const std::vector<NamedView>& inputs, const auto&... phrases) {
    EXPECT_THAT([&] { engine_.Run(inputs); },
                ThrowsMessage<InputError>(AllOf(HasSubstr(phrases)...)));
    ExpectWorks(engine_);
  }

  Engine engine_ = Load(LinearModel());
};

TEST_F(BadInput, Missing) { ExpectRefused({}, "'x'", "missing"); }

TEST_F(BadInput, WrongName) { ExpectRefused({{"image", TensorView(kValues, {2, 3})}}, "'image'"); }

TEST_F(BadInput, GivenTwice) {
  const NamedView x = {"x", TensorView(kValues, {2, 3})};
  ExpectRefused({x, x}, "'x'", "twice");
}

TEST_F(BadInput, WrongRank) {
  ExpectRefused({{"x", TensorView(kValues, {1, 2, 3})}}, "'x'", "[1, 2, 3]");
}

TEST_F(BadInput, WrongSize) {
  ExpectRefused({{"x", TensorView(kValues, {1, 5})}}, "'x'", "5", "3");
}

TEST_F(BadInput, IntegersForFloats) {
  const uint8_t pixels[] = {1, 2, 3};
  ExpectRefused({{"x", TensorView(pixels, {1, 3})}}, "'x'", "uint8", "float32");
}

}  // namespace
}  // namespace proa
