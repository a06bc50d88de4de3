// Every kernel in the registry, on every instruction set that this CPU has, against its reference.

#include "cpu/kernels.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "cpu/image_kernel.h"
#include "ops/edges.h"
#include "ops/integers.h"
#include "support/cases.h"

namespace proa::core::testing {
namespace {

using cpu::Image;
using cpu::Region;

constexpr int kCases = 80;

std::vector<KernelDefinition> Definitions(cpu::Isa isa) {
  KernelRegistry registry;
  cpu::RegisterKernels(registry, isa, cpu::Precision::kInt16);
  return registry.all();
}

/// Calls a kernel directly, on operands that each end at a guard page.
class Harness {
 public:
  Harness(const Network& net, const Node& node) {
    for (const Value value : node.inputs) {
      const auto input = std::ranges::find(net.graph.inputs(), value, &GraphInput::value);
      inputs_.push_back(!value ? View()
                        : value.constant() != nullptr
                            ? Keep(*value.constant())
                            : Keep(net.inputs[input - net.graph.inputs().begin()]));
    }
    for (const Value value : node.outputs) {
      outputs_.push_back(Keep(Tensor(value.dtype(), Constants(value.shape()).value_or(Shape()))));
    }
  }

  std::vector<Tensor> Run(const Kernel& kernel, ThreadPool* pool) {
    for (const View& output : outputs_) std::memset(output.data, kUnwritten, output.bytes());
    Workers workers(pool);
    kernel.Run({inputs_, outputs_, {}, workers});
    return Outputs();
  }

  /// Computes one region, from an input that is NaN outside what the kernel says it reads.
  void ExpectRegionMatches(const cpu::ImageKernel& kernel, Random& random, const Tensor& whole) {
    cpu::Images images = {.output = Image::Of(outputs_[0])};
    for (size_t i = 0; i < inputs_.size(); ++i) images.inputs[i] = Image::Of(inputs_[i]);
    const auto traits = kernel.TraitsFor(images);
    const auto part = [&](int64_t size, int64_t multiple) -> Range {
      const int64_t begin = random.Int(0, size - 1) / multiple * multiple;
      return {begin, std::min(RoundUp(random.Int(begin + 1, size), multiple), size)};
    };
    const Image& y = images.output;
    Region region = {part(y.batch, 1), part(y.height, traits.row_multiple),
                     part(y.width, traits.column_multiple)};
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (!inputs_[i] || !kernel.ReadsByRegion(i)) continue;
      FillOutside(images.inputs[i], i == 0 ? kernel.InputRegion(images, region) : region, kNaN);
    }
    std::memset(y.data, kUnwritten, whole.bytes());
    const Tensor guarded =
        AgainstGuardPage(Tensor(DType::kFloat32, {RoundUp(traits.scratch_floats, 16)}));
    for (int64_t block = 0; block < traits.channel_blocks; ++block) {
      region.blocks = {block, block + 1};
      kernel.Compute(images, region, ViewOf(guarded).as());
    }
    const Tensor expected{TensorView(whole)};
    FillOutside(Image::Of(ViewOf(expected)), region, kUnwritten);
    EXPECT_TRUE(SameBits(Outputs()[0], expected));
  }

 private:
  // Each is repeated over all of an element's bytes.
  static constexpr uint8_t kUnwritten = 0x47;
  static constexpr uint8_t kNaN = 0xFF;

  static void FillOutside(const Image& image, const Region& region, uint8_t value) {
    const auto in = [](Range range, int64_t i) { return range.begin <= i && i < range.end; };
    const Shape shape = {image.batch, image.height, image.width};
    PerAxis i = {};
    do {
      if (in(region.batch, i[0]) && in(region.rows, i[1]) && in(region.columns, i[2])) continue;
      std::fill_n(image.Bytes(i[0], i[1], i[2]), image.channels * image.element_bytes, value);
    } while (Advance(i, shape));
  }

  View Keep(const Tensor& tensor) {
    return ViewOf(tensors_.emplace_back(AgainstGuardPage(tensor)));
  }

  std::vector<Tensor> Outputs() const {
    std::vector<Tensor> copies;
    for (const View& y : outputs_)
      copies.emplace_back(TensorView(y.data, y.dtype, {y.shape.begin(), y.shape.end()}));
    return copies;
  }

  std::deque<Tensor> tensors_;
  std::vector<View> inputs_;
  std::vector<View> outputs_;
};

::testing::AssertionResult Agrees(const KernelInfo& kernel, const Tensor& actual,
                                  const Tensor& expected) {
  if (kernel.op == "IntegerLayer" && expected.dtype() == DType::kUInt8) {
    // An activation that is a float32 rounding off may tip a level.
    return Near(actual, expected,
                1.5 / std::max<int>(std::ranges::max(expected.values<uint8_t>()), 1));
  }
  if (kernel.precision != "int16") return Near(actual, expected);
  // Rounding breaks ties between positions either way, so those have a test of their own.
  return IsFloat(expected.dtype()) ? Near(actual, expected, 4e-3) : ::testing::AssertionSuccess();
}

class EachKernel : public ::testing::TestWithParam<size_t> {};

TEST_P(EachKernel, MatchesItsReferenceWhateverTheThreadsOrRegion) {
  ThreadPool pool(3);
  const KernelDefinition any = Definitions(cpu::Isa::kBaseline)[GetParam()];
  const bool rounds = any.info.precision == "int16";
  if (rounds && !cpu::MultipliesPairsFaster(cpu::Isa::kBaseline))
    GTEST_SKIP() << "int16 gains nothing here";
  for (int seed = 0, covered = 0; covered < (rounds ? kCases / 5 : kCases) && !HasFailure();
       ++seed) {
    ASSERT_LT(seed, 50 * kCases) << "the cases hardly reach this kernel";
    Network net(seed);
    net.extra = rounds ? 48 : 0;
    AddRandomNode(net, any.info.op);
    const Node& node = net.graph.nodes().back();
    if (!any.create(node)) continue;
    ++covered;
    const std::vector<Tensor> expected = net.Interpret();
    for (const cpu::Isa isa : cpu::AvailableIsas()) {
      SCOPED_TRACE(Format("{}, seed {}: {}", cpu::NameOf(isa), seed, ToString(net.graph)));
      const std::unique_ptr<Kernel> kernel = Definitions(isa)[GetParam()].create(node);
      if (rounds && !kernel) continue;
      Harness harness(net, node);
      const std::vector<Tensor> serial = harness.Run(*kernel, nullptr);
      const std::vector<Tensor> threaded = harness.Run(*kernel, &pool);
      for (size_t i = 0; i < expected.size(); ++i) {
        EXPECT_TRUE(Agrees(any.info, serial[i], expected[i]));
        EXPECT_TRUE(SameBits(threaded[i], serial[i]));
      }
      if (kernel->CanUnpack(kLayerWeights) && node.Optional(kLayerWeights)) {
        const Tensor& weights = *node.inputs[kLayerWeights].constant();
        const Tensor unpacked(weights.dtype(), weights.shape());
        kernel->Unpack(kLayerWeights, ViewOf(unpacked));
        EXPECT_TRUE(SameBits(unpacked, weights));
      }
      if (const auto* image_kernel = dynamic_cast<const cpu::ImageKernel*>(kernel.get())) {
        harness.ExpectRegionMatches(*image_kernel, net.random, serial[0]);
      }
    }
  }
}

TEST(PeakInInt16, FindsTheClassThatARowPointsAt) {
  constexpr int64_t kDepth = 96;
  constexpr int64_t kClasses = 700;
  Network net;
  const Value weights = net.Weights({kDepth, kClasses});
  std::vector<int64_t> classes(53);
  const Tensor rows(DType::kFloat32, {1, std::ssize(classes), kDepth});
  for (int64_t row = 0; row < std::ssize(classes); ++row) {
    classes[row] = row == 0 ? kClasses - 1 : net.random.Int(0, kClasses - 1);
    for (int64_t k = 0; k < kDepth; ++k)
      ViewOf(rows).at(0, row, k) = ViewOf(*weights.constant()).at(k, classes[row]);
  }
  const Node& node = *net.b.ApplyAll(Peak{}, {net.Input(rows), weights})[0].producer();
  for (const cpu::Isa isa : cpu::AvailableIsas()) {
    if (!cpu::MultipliesPairsFaster(isa)) continue;
    const auto kernel = cpu::MakePeak(node, isa, cpu::Precision::kInt16);
    ASSERT_NE(kernel, nullptr);
    EXPECT_EQ(ElementsAs<int64_t>(Harness(net, node).Run(*kernel, nullptr)[0]), classes);
  }
}

TEST(IntegerLayers, GiveTheSameBitsOnEveryInstructionSet) {
  int compared = 0;
  for (int seed = 0; seed < 4 * kCases && !HasFailure(); ++seed) {
    Network net(seed);
    AddRandomNode(net, "IntegerLayer");
    const Node& node = net.graph.nodes().back();
    // Any other activation is a float32 function, and rounds as those do.
    const Unary activation = node.op.As<IntegerLayer>()->epilogue.activation;
    if (activation.fn != Unary::Fn::kIdentity && activation.Details() != "relu") continue;
    const Tensor expected = net.Interpret()[0];
    for (const cpu::Isa isa : cpu::AvailableIsas()) {
      KernelRegistry registry;
      cpu::RegisterKernels(registry, isa);
      const auto [name, kernel] = registry.Choose(node);
      ASSERT_NE(name, kPortable);
      EXPECT_TRUE(Near(Harness(net, node).Run(*kernel, nullptr)[0], expected, 0))
          << cpu::NameOf(isa) << ", seed " << seed;
    }
    ++compared;
  }
  EXPECT_GT(compared, kCases / 2);
}

TEST(IntegerLayers, NeitherSaturateNorOverflowOnTheLongestSum) {
  constexpr int64_t kDepth = IntegerLayer::kLongestSum;
  for (const auto& [dtype, weight] :
       {std::pair{DType::kInt8, 127}, {DType::kInt8, -128}, {DType::kInt16, -255}}) {
    for (const auto& [byte, zero_point] : {std::pair{255, 0}, {0, 255}}) {
      Network net;
      const auto filled = [](int value, Shape shape, DType type) {
        return Converted(TensorOf(std::vector<int32_t>(Product(shape), value), shape), type);
      };
      const Value y =
          net.b.Apply(IntegerLayer{}, {net.Input(filled(byte, {2, kDepth}, DType::kUInt8)),
                                       net.b.Constant(filled(weight, {kDepth, 3}, dtype)),
                                       {},
                                       {},
                                       net.b.Constant(filled(1, {3}, DType::kFloat32)),
                                       net.b.Scalar(1),
                                       net.b.Scalar(zero_point)});
      const Tensor expected =
          filled((byte - zero_point) * weight * int{kDepth}, {2, 3}, DType::kFloat32);
      for (const cpu::Isa isa : cpu::AvailableIsas()) {
        const auto kernel = cpu::MakeIntegerLayer(*y.producer(), isa);
        EXPECT_TRUE(SameBits(Harness(net, *y.producer()).Run(*kernel, nullptr)[0], expected));
      }
    }
  }
}

TEST(DeepProducts, MatchTheirReferenceInSlices) {
  // Too deep for the L2 cache at any vector width: a row, lines of a window, and dilated ones.
  for (const Window& window : {Window{{1, 2}, {1, 2}}, {{2}, {2}}, {{2, 1, 2}, {2, 1, 2}}}) {
    Network net;
    const int64_t depth = 12'002 / (window.y.size * window.x.size);
    const Value x = net.Input({1, 5, 5, depth});
    const Value weights = net.Weights({window.y.size, window.x.size, depth, 70}, -0.02F, 0.02F);
    const Shape shape = net.Numbers(Conv{window}.Infer({Values{x, weights}, net.b.sizes()}).shape);
    net.Output(net.b.Apply(Conv{window, 1, {Unary::Relu()}},
                           {x, weights, net.Weights({70}), net.Input(shape)}));
    const Node& node = net.graph.nodes().back();
    const Tensor expected = net.Interpret()[0];
    for (const cpu::Isa isa : cpu::AvailableIsas()) {
      const auto kernel = cpu::MakeConv(node, isa, cpu::Precision::kFp32);
      EXPECT_TRUE(Near(Harness(net, node).Run(*kernel, nullptr)[0], expected)) << cpu::NameOf(isa);
    }
  }
}

TEST(Winograd, KeepsWideWeightsAsTheyAre) {
  Network net;
  const Value weights = net.Weights({3, 3, 130, 100});
  net.Output(net.b.Apply(Conv{{{3}, {3}}}, {net.Input({1, 30, 34, 130}), weights}));
  const Node& node = net.graph.nodes().back();
  const Tensor expected = net.Interpret()[0];
  for (const cpu::Isa isa : cpu::AvailableIsas()) {
    KernelRegistry registry;
    cpu::RegisterKernels(registry, isa);
    const auto [name, kernel] = registry.Choose(node);
    EXPECT_EQ(name, "wide-winograd");
    EXPECT_TRUE(Near(Harness(net, node).Run(*kernel, nullptr)[0], expected));
  }
}

TEST(Winograd, IsChosenOnlyWhereItHalvesTheMultiplications) {
  const auto is_chosen = [](int64_t taps, int64_t outputs) {
    Network net;
    const int64_t side = outputs + taps - 1;
    const Value y = net.b.Apply(Conv{{{taps}, {taps}}}, {net.Input({1, side, side, 16}),
                                                         net.Weights({taps, taps, 16, 16})});
    return cpu::MakeWinograd(*y.producer(), cpu::Isa::kBaseline, cpu::Precision::kFp32) != nullptr;
  };
  EXPECT_TRUE(is_chosen(3, 8));
  EXPECT_TRUE(is_chosen(7, 8));
  EXPECT_FALSE(is_chosen(4, 8));
  EXPECT_FALSE(is_chosen(3, 1));
  EXPECT_FALSE(is_chosen(7, 7));
}

TEST(Winograd, LeavesAnInfiniteBiasInfinite) {
  Network net;
  const Value bias = net.b.Constant(TensorOf(std::vector<float>(16, -INFINITY), {16}));
  const Value y = net.b.Apply(Conv{{{3}, {3}}},
                              {net.Input({1, 10, 10, 16}), net.Weights({3, 3, 16, 16}), bias});
  KernelRegistry registry;
  cpu::RegisterKernels(registry, cpu::Isa::kBaseline);
  const auto [name, kernel] = registry.Choose(*y.producer());
  const Tensor result = Harness(net, *y.producer()).Run(*kernel, nullptr)[0];
  EXPECT_EQ(ElementsAs<float>(result), std::vector<float>(8 * 8 * 16, -INFINITY)) << name;
}

std::string KernelName(const ::testing::TestParamInfo<size_t>& test) {
  std::string name = Definitions(cpu::Isa::kBaseline)[test.param].info.name;
  std::ranges::replace(name, '-', '_');
  return name;
}

INSTANTIATE_TEST_SUITE_P(Registry, EachKernel,
                         ::testing::Range<size_t>(0, Definitions(cpu::Isa::kBaseline).size()),
                         KernelName);

TEST(ImageKernels, DeclineMoreOperandsThanTheyHold) {
  KernelRegistry registry;
  cpu::RegisterKernels(registry, cpu::ChooseIsa(""));
  for (const size_t count : {cpu::Images::kMaxInputs, cpu::Images::kMaxInputs + 1}) {
    Network net;
    Values operands = {net.Input({2, 4}), net.Weights({4, 8})};
    operands.resize(count);
    const Node& node = *net.b.Apply(Linear{}, operands).producer();
    EXPECT_EQ(registry.Find(node).has_value(), count <= cpu::Images::kMaxInputs);
  }
}

}  // namespace
}  // namespace proa::core::testing
