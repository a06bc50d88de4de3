// The builder's and the validator's specification on a GPU's memory. It uses only the public
// headers, and the library that PROA_CUDA_LIBRARY names.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "proa/proa.h"

namespace proa {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

const Options kOnGpu = {.device = "cuda"};

Tensor OnGpu(const std::vector<float>& values, Shape shape) {
  return CopyTo(0, TensorView(values.data(), std::move(shape)));
}

std::vector<float> All(const TensorView& view) {
  const Tensor copy = CopyTo(kHost, view);
  return {copy.values<float>().begin(), copy.values<float>().end()};
}

/// y = 2 x + 3
Engine LinearLayer(const Options& options = kOnGpu) {
  const float weight = 2;
  const float bias = 3;
  Builder b;
  const Value x = b.Input("x", DType::kFloat32, {"batch", 1});
  const Value product = b.MatMul(x, b.Constant(TensorView(&weight, {1, 1})), {.transpose_b = true});
  b.Output("y", b.Add(product, b.Constant(TensorView(&bias, {1}))));
  return b.Build(options);
}

TEST(DeviceMemory, ALinearLayerWritesIntoTheCallersBuffer) {
  const Engine engine = LinearLayer();
  const Tensor x = OnGpu({1234}, {1, 1});
  Tensor y = OnGpu({0, -1}, {2});
  const OutputBuffer buffer = OutputBuffer("y", y.data(), DType::kFloat32, 2).OnDevice(0);
  for (const RunOptions& options : {RunOptions(), RunOptions{.stream = nullptr}}) {
    const Tensors outputs = engine.Run({{"x", x}}, {buffer}, options);
    EXPECT_EQ(outputs["y"].data(), y.data());
    EXPECT_EQ(outputs["y"].device(), 0);
    EXPECT_THAT(All(y), ElementsAre(2471, -1));
  }
}

TEST(DeviceMemory, EachSideCanHoldTheInputOrTheOutput) {
  const Engine engine = LinearLayer();
  const std::vector<float> x = {1, 2};
  float on_host[2] = {};
  Tensor on_gpu = OnGpu({0, 0}, {2});
  EXPECT_EQ(engine.Run({{"x", TensorView(x.data(), {2, 1})}})[0].device(), kHost);
  EXPECT_EQ(engine.Run({{"x", OnGpu(x, {2, 1})}})[0].device(), 0);
  engine.Run({{"x", OnGpu(x, {2, 1})}}, {{"y", on_host, 2}}, {.stream = nullptr});
  EXPECT_THAT(on_host, ElementsAre(5, 7));
  engine.Run({{"x", TensorView(x.data(), {2, 1})}},
             {OutputBuffer("y", on_gpu.data(), DType::kFloat32, 2).OnDevice(0)});
  EXPECT_THAT(All(on_gpu), ElementsAre(5, 7));
}

TEST(DeviceMemory, TwoInputsGiveTwoOutputs) {
  Builder b;
  const Value u = b.Input("u", DType::kFloat32, {"batch", 2});
  const Value v = b.Input("v", DType::kFloat32, {"batch", 2});
  b.Output("sum", b.Add(u, v));
  b.Output("both", b.Concat({u, v}, 0));
  b.Output("same", u);
  const float second[] = {10, 20};
  const Tensors outputs =
      b.Build(kOnGpu).RunInOrder({OnGpu({1, 2}, {1, 2}), TensorView(second, {1, 2})});
  EXPECT_THAT(All(outputs["sum"]), ElementsAre(11, 22));
  EXPECT_THAT(All(outputs["both"]), ElementsAre(1, 2, 10, 20));
  EXPECT_THAT(All(outputs["same"]), ElementsAre(1, 2));
}

TEST(DeviceMemory, ConvolvesAndPools) {
  const std::vector<float> ones(9, 1);
  const float bias = 0.5;
  Builder b;
  const Value sums = b.Conv(b.Input("x", DType::kFloat32, {1, 1, "height", "width"}),
                            b.Constant(TensorView(ones.data(), {1, 1, 3, 3})),
                            b.Constant(TensorView(&bias, {1})), {.padding = {1, 1}});
  b.Output("y", b.Pool(sums, {.kind = "max"}));
  const Tensor x = OnGpu({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}, {1, 1, 4, 4});
  EXPECT_THAT(All(b.Build(kOnGpu).RunInOrder({x})[0]), ElementsAre(45.5, 54.5, 81.5, 90.5));
}

TEST(DeviceMemory, StridedViewsAndOtherFloatTypesAreRead) {
  const Engine engine = LinearLayer();
  const Tensor x = OnGpu({1, 2, 3, 4, 5}, {5});
  const TensorView backwards =
      TensorView(static_cast<const float*>(x.data()) + 4, DType::kFloat32, {3, 1}, {-2, 1})
          .OnDevice(0);
  EXPECT_THAT(All(backwards), ElementsAre(5, 3, 1));
  EXPECT_THAT(All(engine.Run({{"x", backwards}})[0]), ElementsAre(13, 9, 5));
  const double wide = 4;
  EXPECT_THAT(All(engine.Run({{"x", CopyTo(0, TensorView(&wide, {1, 1}))}})[0]), ElementsAre(11));
}

TEST(DeviceMemory, ResultsOutliveLaterRunsAndTheirEngine) {
  std::vector<Tensor> results;
  {
    const Engine engine = LinearLayer();
    for (int i = 0; i < 8; ++i)
      results.push_back(engine.Run({{"x", OnGpu({static_cast<float>(i)}, {1, 1})}})[0]);
  }
  for (int i = 0; i < 8; ++i) EXPECT_THAT(All(results[i]), ElementsAre(2 * i + 3));
}

TEST(DeviceMemory, TheWrongMemoryIsAnErrorThatSaysSo) {
  const Engine engine = LinearLayer();
  const Tensor x = OnGpu({1}, {1, 1});
  const float on_host = 1;
  const auto refuses = [](const char* text) { return ThrowsMessage<InputError>(HasSubstr(text)); };
  EXPECT_THAT([&] { LinearLayer({}).Run({{"x", x}}); },
              refuses("input 'x': the tensor is in the memory of GPU 0"));
  EXPECT_THAT([&] { engine.Run({{"x", TensorView(x).OnDevice(1)}}); },
              refuses("the engine runs on GPU 0"));
  EXPECT_THAT([&] { engine.Run({{"x", TensorView(&on_host, {1, 1}).OnDevice(0)}}); },
              refuses("not in the memory of GPU 0"));
  EXPECT_THAT([&] { x.values<float>(); }, refuses("in the memory of GPU 0"));
  EXPECT_THAT([&] { Builder().Constant(x); }, refuses("in the memory of GPU 0"));
  EXPECT_THAT(All(engine.Run({{"x", x}})[0]), ElementsAre(5));
}

TEST(DeviceValidator, PassesPreluInEachMode) {
  for (const auto& [mode, alpha] : {std::pair<const char*, Shape>("channel", {3, 1, 1}),
                                    {"element", {10, 3, 2, 2}},
                                    {"all", {1, 1, 1}}}) {
    OpValidator validator(
        {"prelu", {{"X", {"x"}}, {"Alpha", {"alpha"}}}, {{"Out", {"y"}}}, {{"mode", mode}}},
        {.engine = {.device = "cuda", .max_batch = 10}});
    validator.Input("x", {"batch", 3, 2, 2}).Parameter("alpha", alpha).Output("y");
    for (const int64_t batch : {1, 10}) EXPECT_TRUE(validator.Validate(batch).passed) << mode;

    const Registration users = RegisterKernel({"Binary", "refuses", "cuda"}, [](KernelCall& call) {
      EXPECT_EQ(call.inputs[0].device(), 0);
      EXPECT_EQ(call.outputs[0].device(), 0);
      throw InputError("the kernel was called");
    });
    EXPECT_THAT([&] { validator.Validate(1); }, ThrowsMessage<InputError>(HasSubstr("was called")));
  }
}

}  // namespace
}  // namespace proa
