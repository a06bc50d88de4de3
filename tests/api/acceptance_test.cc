// The specification of the builder, the validator, the registry, the views and the tensor files. It
// uses only the public headers.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <sstream>

#include "proa/proa.h"

namespace proa {
namespace {

using ::testing::ElementsAre;
using ::testing::ElementsAreArray;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;
using ::testing::ThrowsMessage;

template <class T>
std::vector<T> All(const Tensor& tensor) {
  return {tensor.values<T>().begin(), tensor.values<T>().end()};
}

std::vector<float> Counting(size_t count) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), 0.0F);
  return values;
}

std::vector<float> Uniform(size_t count, std::mt19937& random) {
  std::vector<float> values(count);
  for (float& value : values) value = std::uniform_real_distribution(-0.5F, 0.5F)(random);
  return values;
}

TEST(Builder, ALinearLayerWritesIntoTheCallersBuffer) {
  const float weight = 2;
  const float bias = 3;
  Builder b;
  const Value x = b.Input("x", DType::kFloat32, {1, 1, 1});
  const Value product = b.MatMul(x, b.Constant(TensorView(&weight, {1, 1})), {.transpose_b = true});
  b.Output("y", b.Add(product, b.Constant(TensorView(&bias, {1}))));
  const Engine engine = std::move(b).Build();

  const std::vector<Binding> bindings = engine.bindings();
  ASSERT_EQ(bindings.size(), 2);
  for (size_t i = 0; i < bindings.size(); ++i) {
    EXPECT_EQ(bindings[i].index, i);
    EXPECT_EQ(bindings[i].name, i == 0 ? "x" : "y");
    EXPECT_EQ(bindings[i].direction,
              i == 0 ? Binding::Direction::kInput : Binding::Direction::kOutput);
    EXPECT_EQ(bindings[i].dtype, DType::kFloat32);
    EXPECT_THAT(bindings[i].shape, ElementsAre(Size(1), Size(1), Size(1)));
  }
  const float in = 1234;
  float out = 0;
  const Tensors outputs = engine.Run({{"x", TensorView(&in, {1, 1, 1})}}, {{"y", &out, 1}});
  EXPECT_EQ(out, 2471);
  EXPECT_EQ(outputs["y"].data(), &out);
}

TEST(Builder, TwoInputsGiveTwoOutputs) {
  Builder b;
  const Value u = b.Input("u", DType::kFloat32, {"batch", 2});
  const Value v = b.Input("v", DType::kFloat32, {"batch", 2});
  b.Output("sum", b.Add(u, v));
  b.Output("both", b.Concat({u, v}, 0));
  const Engine engine = b.Build();
  EXPECT_EQ(engine.bindings().size(), 4);
  EXPECT_THAT(engine.OutputShapes({{"u", {5, 2}}, {"v", {5, 2}}})[1].shape, ElementsAre(10, 2));

  const float first[] = {1, 2};
  const float second[] = {10, 20};
  const Tensors outputs =
      engine.RunInOrder({TensorView(first, {1, 2}), TensorView(second, {1, 2})});
  EXPECT_THAT(All<float>(outputs["sum"]), ElementsAre(11, 22));
  EXPECT_THAT(All<float>(outputs["both"]), ElementsAre(1, 2, 10, 20));
}

TEST(Builder, ConvolvesAndPools) {
  const std::vector<float> image = Counting(16);
  const std::vector<float> ones(9, 1);
  const float bias = 0.5;
  Builder b;
  const Value sums = b.Conv(b.Input("x", DType::kFloat32, {1, 1, "height", "width"}),
                            b.Constant(TensorView(ones.data(), {1, 1, 3, 3})),
                            b.Constant(TensorView(&bias, {1})), {.padding = {1, 1}});
  b.Output("y", b.Pool(sums, {.kind = "max"}));
  const Tensor y = b.Build().RunInOrder({TensorView(image.data(), {1, 1, 4, 4})})["y"];
  EXPECT_THAT(y.shape(), ElementsAre(1, 1, 2, 2));
  // The largest sum of each quarter is that of the whole window nearest the centre: 9 times its
  // middle.
  EXPECT_THAT(All<float>(y), ElementsAre(45.5, 54.5, 81.5, 90.5));
}

struct PreluCase {
  const char* mode;
  Shape alpha;
  /// The index of the slope for a flat position of [batch, 3, 2, 2].
  int64_t (*slope_of)(int64_t position);
};

OpValidator PreluValidator(const PreluCase& own) {
  OpValidator validator(
      {"prelu", {{"X", {"x"}}, {"Alpha", {"alpha"}}}, {{"Out", {"y"}}}, {{"mode", own.mode}}},
      {.engine = {.max_batch = 10}});
  validator.Input("x", {"batch", 3, 2, 2}).Parameter("alpha", own.alpha).Output("y");
  return validator;
}

OpValidator::Oracle PreluFormula(const PreluCase& own) {
  return [own](const Tensors& operands) {
    Tensor y{TensorView(operands["x"])};
    for (int64_t i = 0; i < y.size(); ++i) {
      if (y.values<float>()[i] < 0)
        y.values<float>()[i] *= operands["alpha"].values<float>()[own.slope_of(i)];
    }
    return Tensors({{"y", y}});
  };
}

const PreluCase kPerChannel = {"channel", {3, 1, 1}, [](int64_t i) { return i / 4 % 3; }};

TEST(Validator, PassesPreluInEachMode) {
  const PreluCase cases[] = {kPerChannel,
                             {"element", {10, 3, 2, 2}, [](int64_t i) { return i % 12; }},
                             {"all", {1, 1, 1}, [](int64_t) { return int64_t{0}; }}};
  for (const PreluCase& own : cases) {
    OpValidator validator = PreluValidator(own);
    validator.SetOracle(PreluFormula(own));
    for (const int64_t batch : {1, 10}) {
      const Validation result = validator.Validate(batch);
      EXPECT_TRUE(result.passed) << own.mode << ": " << result.message;
    }
    EXPECT_THROW(validator.Validate(11), LimitError);
  }
}

TEST(Validator, NamesAWrongConverter) {
  const Registration wrong = RegisterConverter("paddle", "prelu", [](SourceOp& op, Builder& b) {
    op.Find("mode");
    op.SetOutput("Out", b.Mul(op.Input("X"), op.Input("Alpha")));
  });
  OpValidator validator = PreluValidator(kPerChannel);
  EXPECT_EQ(validator.Validate(10).culprit, "the converter of 'prelu'");
  const Validation result = validator.SetOracle(PreluFormula(kPerChannel)).Validate(10);
  EXPECT_FALSE(result.passed);
  EXPECT_THAT(result.message, HasSubstr("the converter of 'prelu'"));
}

TEST(Validator, NamesAWrongKernel) {
  {
    const Registration wrong = RegisterKernel({"Binary", "copies"}, [](KernelCall& call) {
      std::ranges::copy(call.inputs[0].values<float>(), call.outputs[0].values<float>().begin());
    });
    const Validation result = PreluValidator(kPerChannel).Validate(10);
    EXPECT_FALSE(result.passed);
    EXPECT_EQ(result.culprit, "kernel 'copies'");
    EXPECT_THAT(result.node, HasSubstr("prelu"));
  }
  EXPECT_TRUE(PreluValidator(kPerChannel).Validate(10).passed);
}

/// All four outputs of search_grnn, from its definition.
struct Grnn {
  Grnn(const std::vector<float>& x, const std::vector<float>& wi, const std::vector<float>& wh,
       const std::vector<int32_t>& offsets, int64_t width, int64_t units)
      : out(offsets.back() * units), order(offsets.size() - 1), scratch(20 * out.size()) {
    const auto length = [&](int32_t i) { return offsets[i + 1] - offsets[i]; };
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), length);
    const auto sigmoid = [](double sum) { return 1 / (1 + std::exp(-sum)); };
    int64_t place = 0;
    for (int32_t step = 0; step < length(order[0]); ++step) {
      for (const int32_t i : order) {
        if (step >= length(i)) break;
        const int64_t row = offsets[i] + step;
        by_step.insert(by_step.end(), x.begin() + row * width, x.begin() + (row + 1) * width);
        const auto before = [&](int64_t k) { return step > 0 ? out[(row - 1) * units + k] : 0; };
        for (int64_t j = 0; j < units; ++j) {
          double planes[20] = {};
          for (int64_t g = 0; g < 3; ++g) {
            for (int64_t k = 0; k < width; ++k)
              planes[g] += double{wi[(g * units + j) * width + k]} * x[row * width + k];
            for (int64_t k = 0; k < units; ++k)
              planes[3 + g] += double{wh[(g * units + j) * units + k]} * before(k);
          }
          planes[6] = sigmoid(planes[1] + planes[4]);
          planes[7] = sigmoid(planes[2] + planes[5]);
          planes[8] = std::tanh(planes[0] + planes[6] * planes[3]);
          planes[19] = planes[7] * before(j) + (1 - planes[7]) * planes[8];
          out[row * units + j] = static_cast<float>(planes[19]);
          for (size_t p = 0; p < 20; ++p)
            scratch[p * out.size() + place * units + j] = static_cast<float>(planes[p]);
        }
        ++place;
      }
      steps.push_back(place);
    }
  }

  std::vector<float> out;
  std::vector<int32_t> order;
  std::vector<float> scratch;
  std::vector<float> by_step;
  std::vector<int64_t> steps = {0};
};

TEST(Registry, FindsSearchGrnnAndRunsItAlone) {
  const Kernel kernel = FindKernel("search_grnn");
  EXPECT_EQ(kernel.info().device, "cpu");
  EXPECT_EQ(kernel.info().precision, "fp32");
  EXPECT_EQ(FindKernels({"search_grnn", "cpu", "fp32", "row-major"}).size(), 1);
  EXPECT_TRUE(FindKernels({"search_grnn", "cuda"}).empty());

  const std::vector<float> x = Counting(3 * 128);
  const std::vector<float> weights = Counting(3 * 128 * 128);
  const std::vector<int32_t> offsets = {0, 1, 3};
  const TensorView w(weights.data(), {3, 128, 128});
  const Tensor out =
      kernel.Run({.threads = 1}, {TensorView(x.data(), {3, 128}), Offsets(offsets), w, w},
                 {{"num_input", 128}, {"num_hidden", 128}})["Out"];
  EXPECT_THAT(out.shape(), ElementsAre(3, 128));
  EXPECT_EQ(out.lod(), (Lod{{0, 1, 3}}));
  EXPECT_THAT(All<float>(out),
              Pointwise(FloatNear(1e-6F), Grnn(x, weights, weights, offsets, 128, 128).out));
}

TEST(Registry, SearchGrnnGivesAllFourOutputs) {
  std::mt19937 random(1);
  const std::vector<int32_t> offsets = {0, 0, 3, 4, 4, 9, 12, 12};
  for (const auto& [width, units] :
       {std::pair<int64_t, int64_t>{1, 1}, {7, 19}, {33, 5}, {16, 32}}) {
    const std::vector<float> x = Uniform(12 * width, random);
    const std::vector<float> wi = Uniform(3 * units * width, random);
    const std::vector<float> wh = Uniform(3 * units * units, random);
    const Tensors got = FindKernel("search_grnn")
                            .Run({},
                                 {TensorView(x.data(), {12, width}).WithLod({offsets}),
                                  TensorView(wi.data(), {3, units, width}),
                                  TensorView(wh.data(), {3, units, units})},
                                 {}, {"Out", "idx_sorted_by_width", "layout_input", "tmp_buffer"});
    const Grnn expected(x, wi, wh, offsets, width, units);
    EXPECT_THAT(All<float>(got["Out"]), Pointwise(FloatNear(1e-5F), expected.out));
    EXPECT_EQ(All<int32_t>(got["idx_sorted_by_width"]), expected.order);
    EXPECT_EQ(All<float>(got["layout_input"]), expected.by_step);
    EXPECT_EQ(got["layout_input"].lod(), Lod{expected.steps});
    EXPECT_THAT(got["tmp_buffer"].shape(), ElementsAre(20, 12, units));
    EXPECT_THAT(All<float>(got["tmp_buffer"]), Pointwise(FloatNear(1e-5F), expected.scratch));
  }
}

TEST(Registry, UnwantedSideOutputsCostNothing) {
  const std::vector<float> weights(3 * 4 * 4);
  Builder b;
  const Value w = b.Constant(TensorView(weights.data(), {3, 4, 4}));
  const Value x = b.Input("x", DType::kFloat32, {"rows", 4}, 1);
  b.Output("y", b.ApplyPaddle("search_grnn", {{"X", {x}}, {"Wi", {w}}, {"Wh", {w}}})[0]);
  std::vector<std::string> kernels;
  for (const StageInfo& stage : b.Build().Stages()) kernels.push_back(stage.kernel);
  EXPECT_THAT(kernels, ElementsAre("linear", "recurrent"));
}

TEST(Views, ADenseViewReturnsItsPointer) {
  const std::vector<float> data = Counting(80);
  const TensorView view(data.data(), {8, 10});
  EXPECT_EQ(view.data(), data.data());
  EXPECT_EQ(view.values<float>().data(), data.data());
  EXPECT_EQ(view.matrix<float>().data, data.data());
  EXPECT_EQ(view.matrix<float>()(2, 3), 23);
  EXPECT_THROW(view.vector<float>(), InputError);
  EXPECT_THROW(view.values<int32_t>(), InputError);
}

TEST(Views, OffsetsAreUncopiedAndCheckedWhenUsed) {
  std::vector<int32_t> numbers = {0, 1, 1, 2, 3, 5, 8, 13, 21, 34};
  const Offsets offsets(numbers);
  EXPECT_EQ(offsets.sequences(), 9);
  EXPECT_EQ(offsets.data(), numbers.data());
  EXPECT_NO_THROW(offsets.Check(34));
  numbers[3] = 0;
  EXPECT_THAT([&] { offsets.Check(34); }, ThrowsMessage<InputError>(HasSubstr("must not fall")));
}

TEST(Views, AMixedListReachesAFunction) {
  const std::vector<float> matrix(100 * 200);
  const std::vector<float> vector(100);
  const std::vector<float> values(50, 1);
  const std::vector<int32_t> columns(50, 299);
  std::vector<int32_t> rows(201, 50);
  rows[0] = 0;
  const auto function = [&](const Arguments& arguments) {
    ASSERT_EQ(arguments.size(), 3);
    EXPECT_THAT(arguments[0].dense().shape(), ElementsAre(100, 200));
    EXPECT_EQ(arguments[0].dense().matrix<float>().data, matrix.data());
    EXPECT_EQ(arguments[1].dense().vector<float>().size, 100);
    EXPECT_EQ(arguments[1].dense().data(), vector.data());
    const SparseView& sparse = arguments[2].sparse();
    EXPECT_EQ(std::tuple(sparse.rows, sparse.columns, sparse.nonzeros()),
              std::tuple(200, 300, 50U));
    EXPECT_EQ(sparse.values, values.data());
    EXPECT_EQ(sparse.lines.data(), rows.data());
    EXPECT_EQ(sparse.indices.data(), columns.data());
    EXPECT_THROW(arguments[2].dense(), InputError);
  };
  function({MatrixView<float>{matrix.data(), 100, 200}, VectorView<float>{vector.data(), 100},
            SparseView{SparseFormat::kCsr, 200, 300, rows, columns, values.data()}});
}

TEST(Views, ASparseMatrixWithoutValuesHoldsOnes) {
  const std::vector<int64_t> lines = {0, 2, 3};
  const std::vector<int64_t> indices = {0, 2, 1};
  const float x[] = {1, 10, 100};
  Builder b;
  const Value a = b.SparseInput("a", "rows", "columns");
  b.Output("y", b.MatMul(a, b.Input("x", DType::kFloat32, {"columns"})));
  const Engine engine = b.Build();
  EXPECT_THAT(All<float>(engine.RunInOrder(
                  {SparseView{SparseFormat::kCsr, 2, 3, lines, indices}, TensorView(x, {3})})[0]),
              ElementsAre(101, 10));
  EXPECT_THAT(All<float>(engine.RunInOrder(
                  {SparseView{SparseFormat::kCsc, 3, 2, lines, indices}, TensorView(x, {2})})[0]),
              ElementsAre(1, 10, 1));
}

TEST(Files, HelloRoundTripsInEveryDtype) {
  using namespace std::string_view_literals;
  struct Case {
    DType dtype;
    char code;
    std::string_view six_and_eight;
  };
  const Case cases[] = {{DType::kFloat32, 0, "\0\0\xc0\x40\0\0\0\x41"sv},
                        {DType::kInt64, 1, "\6\0\0\0\0\0\0\0\x08\0\0\0\0\0\0\0"sv},
                        {DType::kInt32, 2, "\6\0\0\0\x08\0\0\0"sv},
                        {DType::kUInt8, 3, "\6\x08"sv},
                        {DType::kInt8, 4, "\6\x08"sv},
                        {DType::kFloat16, 5, "\0\x46\0\x48"sv},
                        {DType::kBool, 6, "\1\1"sv},
                        {DType::kFloat64, 7, "\0\0\0\0\0\0\x18\x40\0\0\0\0\0\0\x20\x40"sv},
                        {DType::kBFloat16, 8, "\xc0\x40\0\x41"sv}};
  const auto number = [](size_t value, size_t bytes) {
    return static_cast<char>(value) + std::string(bytes - 1, 0);
  };
  for (const auto& [dtype, code, elements] : cases) {
    const std::string expected =
        number(0, 4) + number(5, 8) + "Hello" +                         // Version, name.
        number(1, 8) + number(16, 8) + number(0, 8) + number(1, 8) +    // LoD.
        number(2, 8) + number(1, 4) + number(2, 4) + number(code, 4) +  // Type.
        number(elements.size(), 8) + std::string(elements);
    std::stringstream stream;
    WriteTensor(stream,
                {"Hello", Tensor(TensorView(elements.data(), dtype, {1, 2})).WithLod({{0, 1}})});
    EXPECT_EQ(stream.str(), expected) << NameOf(dtype);

    stream << "rest";
    const auto [name, tensor] = ReadTensor(stream);
    EXPECT_EQ(name, "Hello");
    EXPECT_EQ(tensor.dtype(), dtype);
    EXPECT_THAT(tensor.shape(), ElementsAre(1, 2));
    EXPECT_EQ(tensor.lod(), (Lod{{0, 1}}));
    EXPECT_EQ(std::string_view(static_cast<const char*>(tensor.data()), tensor.bytes()), elements);
    EXPECT_EQ(stream.get(), 'r');
  }
}

TEST(Files, AListRoundTripsAndEveryTruncationIsAnError) {
  const float floats[] = {1, 2, 3, 4};
  const int64_t integers[] = {6, 8};
  const std::vector<int64_t> offsets = {0, 1};
  const std::vector<NamedView> tensors = {{"a", TensorView(floats, {2, 2})},
                                          {"b", TensorView(integers, {1, 2}).WithLod({offsets})}};
  const std::filesystem::path path =
      std::filesystem::path(::testing::TempDir()) / "acceptance.pdtensors";
  WriteTensors(path, tensors);
  const Tensors read = ReadTensors(path);
  ASSERT_EQ(read.size(), 2);
  EXPECT_THAT(read["a"].shape(), ElementsAre(2, 2));
  EXPECT_THAT(All<float>(read["a"]), ElementsAreArray(floats));
  EXPECT_TRUE(read["a"].lod().empty());
  EXPECT_THAT(All<int64_t>(read["b"]), ElementsAreArray(integers));
  EXPECT_EQ(read["b"].lod(), Lod{offsets});

  for (uintmax_t size = std::filesystem::file_size(path); size-- > 0;) {
    std::filesystem::resize_file(path, size);
    EXPECT_THAT([&] { ReadTensors(path); }, ThrowsMessage<InputError>(HasSubstr("cut short")))
        << size;
  }
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace proa
