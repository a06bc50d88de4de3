// Every kernel in the registry against its reference.

#include "cuda/kernels.h"

#include <cmath>
#include <set>

#include "cuda/tiling.h"
#include "gpu_run.h"
#include "support/cases.h"

namespace proa::core::testing {
namespace {

/// Rounding both operands to 11 bits moves each term by up to 2^-10 of itself.
double ToleranceOf(const std::string& precision) { return precision == "fp32" ? 1e-5 : 2e-3; }

int Cases() {
  // compute-sanitizer runs a few of them.
  const char* chosen = std::getenv("PROA_TEST_CASES");  // NOLINT(concurrency-mt-unsafe)
  return chosen != nullptr ? std::stoi(chosen) : 40;
}

/// The number of multiprocessors decides on tiles, and on how sums are shared.
std::shared_ptr<const cuda::Gpu> GpuWith(int multiprocessors) {
  auto gpu = std::make_shared<cuda::Gpu>(0);
  gpu->properties().multiprocessors = multiprocessors;
  return gpu;
}

bool HasPrecision(const std::string& precision) {
  return precision != "tf32" || cuda::Gpu(0).properties().capability >= 80;
}

void ExpectMatch(Network& net, const std::shared_ptr<const cuda::Gpu>& gpu,
                 const KernelRegistry& kernels, double tolerance) {
  const std::vector<Tensor> expected = net.Interpret();
  GpuRun run(net, gpu, kernels);
  EXPECT_TRUE(std::ranges::any_of(run.plan().stages, &Plan::Stage::on_device));
  const std::vector<Tensor> first = run.Run();
  const std::vector<Tensor> misaligned = run.Run(1);
  const std::vector<Tensor> again = run.Run();
  for (size_t i = 0; i < expected.size(); ++i) {
    EXPECT_TRUE(Near(first[i], expected[i], tolerance));
    EXPECT_TRUE(Near(misaligned[i], expected[i], tolerance));
    EXPECT_TRUE(SameBits(again[i], first[i]));
  }
}

std::vector<KernelInfo> Infos() {
  KernelRegistry registry;
  cuda::RegisterKernels(registry, nullptr);
  std::vector<KernelInfo> infos;
  for (const KernelDefinition& definition : registry.all()) infos.push_back(definition.info);
  return infos;
}

class EachGpuKernel : public ::testing::TestWithParam<size_t> {};

TEST_P(EachGpuKernel, MatchesItsReferenceAtAnyAlignment) {
  const KernelInfo own = Infos()[GetParam()];
  if (!HasPrecision(own.precision)) GTEST_SKIP() << "this GPU has no TF32";
  for (int seed = 0, covered = 0; covered < Cases() && !HasFailure(); ++seed) {
    ASSERT_LT(seed, 50 * Cases()) << "the cases hardly reach this kernel";
    Network net(seed);
    AddRandomNode(net, own.op);
    const auto gpu = GpuWith(net.random.OneOf({1, 8, 132}));
    const KernelRegistry kernels = GpuKernels(*gpu, [&](const KernelInfo& info) {
      return info.name == own.name && info.precision == own.precision;
    });
    if (!kernels.Find(net.graph.nodes().back())) continue;
    ++covered;
    SCOPED_TRACE(Format("seed {}: {}", seed, ToString(net.graph)));
    ExpectMatch(net, gpu, kernels, ToleranceOf(own.precision));
  }
}

INSTANTIATE_TEST_SUITE_P(Registry, EachGpuKernel, ::testing::Range<size_t>(0, Infos().size()),
                         [](const ::testing::TestParamInfo<size_t>& test) {
                           const KernelInfo info = Infos()[test.param];
                           std::string name = info.name + "_" + info.precision;
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

TEST(GpuProducts, EachTileAndSharedSumsMatchTheReference) {
  struct Case {
    int multiprocessors;
    int rows;
    int terms;
    int columns;
  };
  const Case cases[] = {{1, 250, 100, 60}, {1, 61, 100, 60},    {1, 250, 100, 30},
                        {1, 30, 100, 30},  {132, 40, 1000, 40}, {16, 250, 1000, 60}};
  for (const auto& [math, precision] :
       {std::pair(cuda::Math::kFp32, "fp32"), std::pair(cuda::Math::kTf32, "tf32"),
        std::pair(cuda::Math::kFp16, "fp16")}) {
    if (!HasPrecision(precision)) continue;
    std::set<std::pair<int64_t, int64_t>> tiles;
    int64_t most_shares = 0;
    for (const auto& [multiprocessors, rows, terms, columns] : cases) {
      const cuda::Cover cover = cuda::ChooseCover(
          {.rows = rows, .columns = columns, .terms = terms}, math, multiprocessors);
      tiles.emplace(cover.rows, cover.columns);
      most_shares = std::max(most_shares, cover.grid.y);
      Network net;
      net.Output(net.b.Apply(Linear{{Unary::HardSwish()}},
                             {net.Input({rows, terms}), net.Weights({terms, columns}),
                              net.Weights({columns}), net.Input({rows, columns})}));
      const auto gpu = GpuWith(multiprocessors);
      ExpectMatch(net, gpu,
                  GpuKernels(*gpu, [&, own = precision](
                                       const KernelInfo& info) { return info.precision == own; }),
                  ToleranceOf(precision));
    }
    EXPECT_EQ(tiles.size(), cuda::kTileCount) << precision;
    EXPECT_GT(most_shares, 1) << precision;
  }
}

TEST(GpuProducts, ACoverHasEachSumAndEachTermOnce) {
  Random random(0);
  for (int i = 0; i < 2000; ++i) {
    const auto size = [&](int most) {
      return static_cast<int>(random.Int(1, int64_t{1} << random.Int(0, most)));
    };
    const cuda::Product p = {
        .batch = size(4), .rows = size(16), .columns = size(10), .terms = size(14)};
    const cuda::Cover cover =
        cuda::ChooseCover(p, static_cast<cuda::Math>(random.Int(0, 2)), size(8));
    EXPECT_EQ(cover.grid.x,
              p.batch * CeilDiv(p.rows, cover.rows) * CeilDiv(p.columns, cover.columns));
    EXPECT_EQ(cover.grid.y, CeilDiv(p.terms, cover.steps * cuda::Tiling::kStep));
    EXPECT_TRUE(cover.grid.y == 1 || cover.grid.x <= cuda::Stream::kMaxSharedSums);
  }
}

TEST(GpuExcitation, IsOneLaunchThatMatchesTheReferences) {
  for (int seed = 0; seed < Cases(); ++seed) {
    Network net(seed);
    Random& random = net.random;
    const auto width = [&](int64_t most) {
      return random.OneOf<int64_t>({1, 2, 7, 8, 24, 42, most});
    };
    const Value image =
        net.Input({random.Int(1, 3), random.Int(1, 30), random.Int(1, 30), width(256)});
    Value x = net.b.Apply(Reduce{Reduce::Fn::kMean, {1, 2}}, {image});
    for (int64_t layers = random.Int(1, 3); layers > 0; --layers) {
      const int64_t terms = x.dim(3).offset();
      const int64_t columns = width(terms > 42 ? 42 : 256);
      x = net.b.Apply(
          Linear{{random.OneOf<Unary>({{}, Unary::Relu(), {Unary::Fn::kSigmoid}})}},
          {x, net.Weights({terms, columns}), random.Flip() ? net.Weights({columns}) : Value()});
    }
    net.Output(x);
    SCOPED_TRACE(ToString(net.graph));
    const auto gpu = GpuWith(random.OneOf({1, 132}));
    EXPECT_EQ(GpuRun(net, gpu).plan().units.size(), 1);
    ExpectMatch(net, gpu,
                GpuKernels(*gpu, [](const KernelInfo& info) { return info.precision == "fp32"; }),
                1e-5);
  }
}

TEST(GpuFunctions, EachMatchesItsFormulaOrStaysOnTheHost) {
  const std::vector<float> special = {0,     -0.0F, 0.5F, -0.5F,    1.5F,      2.5F, -2.5F,
                                      1e-3F, 7,     -7,   INFINITY, -INFINITY, NAN};
  for (int fn = 0; fn <= static_cast<int>(Unary::Fn::kAtanh); ++fn) {
    const Unary f = {static_cast<Unary::Fn>(fn), 0.7F, 0.1F, -1, 2, 0.3F};
    Network net;
    net.Output(net.b.Apply(Chain{{{f, 0}}}, {net.Input(TensorOf(special, {std::ssize(special)}))}));
    EXPECT_TRUE(Near(GpuRun(net).Run()[0], net.Interpret()[0], 1e-6)) << f.Details();
  }
  for (int fn = 0; fn <= static_cast<int>(Binary::Fn::kAtan2); ++fn) {
    const Binary f = {static_cast<Binary::Fn>(fn)};
    Network net;
    net.Output(
        net.b.Apply(Chain{{{f, 0, 1}}}, {net.Input(TensorOf(special, {std::ssize(special), 1})),
                                         net.Input(TensorOf(special, {std::ssize(special)}))}));
    EXPECT_TRUE(Near(GpuRun(net).Run()[0], net.Interpret()[0], 1e-6)) << f.Details();
  }
}

TEST(GpuNetworks, RandomOnesMatchTheReferences) {
  for (int seed = 0; seed < Cases() / 2; ++seed) {
    Network net(seed);
    AddRandomImageNetwork(net);
    EXPECT_TRUE(Near(GpuRun(net).Run()[0], net.Interpret()[0], 1e-4)) << ToString(net.graph);
  }
}

TEST(Divisor, AgreesWithDivision) {
  Random random(0);
  for (int i = 0; i < 100'000; ++i) {
    const auto divisor = static_cast<int>(random.Int(1, INT32_MAX >> random.Int(0, 30)));
    const auto number = static_cast<int>(
        random.OneOf<int64_t>({0, divisor - 1, divisor, INT32_MAX, random.Int(0, INT32_MAX)}));
    int quotient = number;
    ASSERT_EQ(cuda::Divisor(divisor).Split(quotient), number % divisor);
    ASSERT_EQ(quotient, number / divisor);
  }
}

}  // namespace
}  // namespace proa::core::testing
