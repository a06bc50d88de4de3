#include "formats/model.h"

#include <algorithm>

#include "support/samples.h"

namespace proa::core::samples {
namespace {

using testing::ElementsAre;
using testing::Pair;

TEST(ReadModel, DescribesWhatEachFormatHolds) {
  const ModelInfo onnx = Read(Onnx({"Relu", "Relu"})).info;
  EXPECT_EQ(onnx.format, "onnx");
  EXPECT_THAT(onnx.operators, ElementsAre(Pair("Add", 1), Pair("Relu", 2)));
  const ModelInfo paddle = Read(ProgramDesc(), Weights()).info;
  EXPECT_EQ(paddle.format, "paddle");
  EXPECT_THAT(paddle.operators, ElementsAre(Pair("elementwise_add", 1), Pair("relu", 1)));
  const ModelInfo pir = Read(Pir(), Weights()).info;
  EXPECT_EQ(pir.format, "pir");
  EXPECT_THAT(pir.operators, ElementsAre(Pair("add", 1), Pair("relu", 1)));
  for (const ModelInfo& info : {onnx, paddle, pir}) {
    EXPECT_EQ(info.parameters, 3);
    EXPECT_EQ(info.parameter_bytes, 12);
  }
}

TEST(ReadModel, NamesEachNodeAfterItsSource) {
  EXPECT_EQ(Read(Onnx()).graph.nodes().back().origin, "Relu 'y1'");
  EXPECT_EQ(Read(ProgramDesc(), Weights()).graph.nodes().back().origin, "relu 'y1'");
  EXPECT_EQ(Read(Pir(), Weights()).graph.nodes().back().origin, "relu '%4'");
}

TEST(ReadModel, ListsAllUnsupportedOperatorsOnceAndBeforeMissingWeights) {
  const auto lists_both = Refused<UnsupportedError>("unsupported operators: frob, twiddle");
  EXPECT_THAT([] { Read(Onnx({"twiddle", "Relu", "frob", "twiddle"})); }, lists_both);
  EXPECT_THAT([] { Read(ProgramDesc({"twiddle", "relu", "frob", "twiddle"})); }, lists_both);
  EXPECT_THAT([] { Read(Pir({"twiddle", "relu", "frob", "twiddle"})); }, lists_both);
}

TEST(ReadModel, TakesJsonAfterAByteOrderMarkOrBlanks) {
  for (const std::string prefix : {"\xef\xbb\xbf", "\n", "\xef\xbb\xbf \r\n\t"}) {
    EXPECT_EQ(Read(prefix + Pir(), Weights()).info.format, "pir");
  }
}

TEST(ReadModel, RefusesParamsForOnnx) {
  EXPECT_THAT([] { Read(Onnx(), Weights()); }, Refused<ModelError>("its own weights"));
}

TEST(ConvertibleOperators, AreSortedAndWithoutRepeats) {
  const auto operators = ConvertibleOperators();
  EXPECT_THAT(operators, ElementsAre(Pair("onnx", testing::Contains("Conv")),
                                     Pair("paddle", testing::Contains("elementwise_add")),
                                     Pair("pir", testing::Contains("add"))));
  for (const auto& [format, names] : operators) {
    EXPECT_EQ(std::ranges::adjacent_find(names, std::greater_equal()), names.end()) << format;
  }
}

}  // namespace
}  // namespace proa::core::samples
