#include "base/file.h"
#include "support/samples.h"

namespace proa::core::samples {
namespace {

struct Files {
  std::string name;
  std::string model;
  std::string params;
};

Files Lite(int meta_version) {
  const Bytes file =
      ReadFile(Format("{}/tests/data/lite/meta{}.nb", PROA_SOURCE_DIR, meta_version));
  return {Format("Lite{}", meta_version), std::string(file.text()), ""};
}

class Damage : public testing::TestWithParam<Files> {};

INSTANTIATE_TEST_SUITE_P(, Damage,
                         testing::Values(Files{"Onnx", Onnx(), ""},
                                         Files{"ProgramDesc", ProgramDesc(), Weights()},
                                         Files{"Pir", Pir(), Weights()}, Lite(0), Lite(1), Lite(2)),
                         [](const auto& info) { return info.param.name; });

TEST_P(Damage, EveryTruncationOfTheModelIsAModelError) {
  const Files& files = GetParam();
  ASSERT_NO_THROW(Read(files.model, files.params));
  // A few bytes are too little to tell a format by.
  constexpr size_t kRecognizable = 16;
  for (size_t size = 0; size < files.model.size(); ++size) {
    EXPECT_THAT([&] { Read(files.model.substr(0, size), files.params); },
                Refused<ModelError>("the model", size < kRecognizable ? "" : "cut short"))
        << size;
  }
}

TEST_P(Damage, NoChangedByteEscapesAsAnotherException) {
  Files files = GetParam();
  int refused = 0;
  for (std::string* file : {&files.model, &files.params}) {
    for (char& byte : *file) {
      const char original = byte;
      for (const int changed : {0, 0xFF, int{'9'}, original + 1, original ^ 0x80}) {
        byte = static_cast<char>(changed);
        try {
          Read(files.model, files.params);
        } catch (const Error&) {
          ++refused;
        }
      }
      byte = original;
    }
  }
  EXPECT_GT(refused, std::ssize(files.model));
}

TEST(DamagedWeights, EveryTruncationIsAModelError) {
  const std::string weights = Weights();
  EXPECT_THAT([] { Read(Pir(), ""); }, Refused<ModelError>("weights are missing"));
  for (size_t size = 1; size < weights.size(); ++size) {
    EXPECT_THAT([&] { Read(Pir(), weights.substr(0, size)); },
                Refused<ModelError>("the params", "'w'", "cut short"))
        << size;
  }
}

TEST(DamagedWeights, LeftOverRecordsAreRefused) {
  EXPECT_THAT([] { Read(Pir(), Weights() + Weights()); },
              Refused<ModelError>("36 bytes are left over"));
}

TEST(DamagedWeights, AnotherShapeIsRefused) {
  EXPECT_THAT([] { Read(ProgramDesc(), Weights({2, 2}, 4)); },
              Refused<ModelError>("'w'", "float32 [2, 2]", "float32 [3]"));
}

TEST(DamagedWeights, AHugeOrNegativeShapeIsRefusedWithoutAllocating) {
  constexpr int64_t kHuge = int64_t{1} << 40;
  for (const Shape& shape : {Shape{kHuge}, Shape{kHuge, kHuge}, Shape{-3}, Shape(99, 1)}) {
    EXPECT_THAT([&] { Read(Onnx({}, shape)); }, Refused<ModelError>("'w'"));
    EXPECT_THAT([&] { Read(Pir(), Weights(shape)); }, Refused<ModelError>("'w'"));
  }
}

TEST(DamagedJson, DeepNestingDoesNotExhaustTheStack) {
  constexpr size_t kDepth = 200'000;
  const std::string json =
      R"({"base_code":)" + std::string(kDepth, '[') + std::string(kDepth, ']') + "}";
  EXPECT_THAT([&] { Read(json); }, Refused<ModelError>("\"base_code\" must be an object"));
}

}  // namespace
}  // namespace proa::core::samples
