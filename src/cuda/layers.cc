// Layers and matrix products. All but a depthwise convolution are a Product.

#include <mutex>

#include "cuda/launchers.h"
#include "cuda/tiling.h"
#include "ops/products.h"

namespace proa::core::cuda {
namespace {

// From these operations on, a library's better kernel pays for a plan per shape, for ending a
// graph, and for a pass over the sums. Below them, a model never waits for the libraries to load.
constexpr double kLargeProduct = 4e9;
constexpr double kLargeConvolution = 2e10;
constexpr int kLeastLibraryDepth = 64;

Outlet OutletOf(const Call& call, const Epilogue& epilogue) {
  return {call.outputs[0].as(), call.Optional(kLayerBias).as(), call.Optional(kLayerResidual).as(),
          epilogue};
}

Slide SlideOf(const WindowAxis& axis, int64_t inputs, int64_t outputs) {
  Int(axis.extent());
  return {Int(inputs),         outputs, axis.size, Int(axis.stride), Int(axis.dilation),
          Int(axis.pad_before)};
}

/// [items * rows, terms] times [terms, columns].
Product MatrixProduct(const View& x, const View& weights, const Outlet& outlet, int64_t items,
                      int64_t rows) {
  return {.x = x.as(),
          .weights = weights.as(),
          .outlet = outlet,
          .rows = Int(items * rows),
          .columns = Int(weights.columns()),
          .terms = Int(x.columns()),
          .depth = x.columns(),
          .across = SlideOf({}, rows, rows),
          .x_stride = Int(x.columns()),
          .weight_stride = Int(weights.columns()),
          .y_stride = Int(weights.columns())};
}

/// `columns` are those of one group.
Product WindowProduct(const Call& call, const Epilogue& epilogue, int64_t groups, int64_t columns,
                      Slide down, Slide across) {
  const View x = call.inputs[kLayerInput];
  const int64_t channels = call.outputs[0].columns();
  const int64_t depth = x.columns() / groups;
  const std::array<PerAxis, 3> group_strides = {{{depth}, {columns}, {channels / groups}}};
  return {.x = x.as(),
          .weights = call.inputs[kLayerWeights].as(),
          .outlet = OutletOf(call, epilogue),
          .batch = Int(groups),
          .rows = Int(x.shape[0] * down.outputs.value * across.outputs.value),
          .columns = Int(columns),
          .terms = Int(depth * down.taps.value * across.taps.value),
          .depth = depth,
          .down = down,
          .across = across,
          .x_stride = Int(x.columns()),
          .weight_stride = Int(columns * groups),
          .y_stride = Int(channels),
          .items = WalkOf<3>({groups}, 1, group_strides)};
}

bool SuitsLibrary(const Product& p, double least_flops) {
  return 2.0 * p.rows * p.columns * p.terms >= least_flops && p.batch == 1 && p.gate == nullptr &&
         std::min(p.depth.value, p.columns) >= kLeastLibraryDepth &&
         (p.depth.value | p.columns) % 4 == 0 &&
         AreAligned({p.x, p.weights, p.outlet.y, p.outlet.bias, p.outlet.residual});
}

/// Does what a library has left of a layer's epilogue.
void LaunchCompletion(Stream& stream, const Product& p, const Outlet& rest) {
  if (rest.bias == nullptr && rest.residual == nullptr &&
      rest.epilogue.activation.fn == Unary::Fn::kIdentity)
    return;
  stream.LaunchItems(Completion{rest, p.rows, p.columns, QuadsOf(p.columns)},
                     p.rows * QuadsOf(p.columns));
}

// A library cannot retry a sum that overflowed in float16, so it gets TF32, which has as many
// digits.
int64_t UsesTf32(Math math) { return math == Math::kFp32 ? 0 : 1; }

bool MultiplyByLibrary(Stream& stream, const Product& p, Math math) {
  if (!SuitsLibrary(p, kLargeProduct)) return false;
  Outlet rest = {.y = p.outlet.y, .epilogue = p.outlet.epilogue};
  const float* residual = p.outlet.residual;
  if (rest.epilogue.residual_last && rest.epilogue.activation.fn != Unary::Fn::kIdentity)
    std::swap(residual, rest.residual);
  if (!stream.Multiply({p.x, p.weights, p.outlet.bias, residual, p.outlet.y, p.rows, p.columns,
                        p.terms, UsesTf32(math)}))
    return false;
  LaunchCompletion(stream, p, rest);
  return true;
}

/// Constant weights in cuDNN's layout, made when it is first called.
class LibraryWeights {
 public:
  const float* Get(Stream& stream, const View& weights) {
    const std::scoped_lock lock(mutex_);
    if (!memory_) {
      std::shared_ptr<void> memory = stream.device().Allocate(weights.bytes());
      const std::array shape = {weights.columns(), weights.rows()};
      stream.CopyStrided(weights.data, {1, weights.columns()},
                         {memory.get(), weights.dtype, shape, true});
      stream.Finish();
      memory_ = std::move(memory);
    }
    return static_cast<const float*>(memory_.get());
  }

 private:
  std::mutex mutex_;
  std::shared_ptr<void> memory_;
};

bool ConvolveByLibrary(Stream& stream, const Call& call, const Window& window, const Product& p,
                       Math math, LibraryWeights& weights) {
  if (!SuitsLibrary(p, kLargeConvolution)) return false;
  const auto& [y, x, padding] = window;
  ProaCudaConvolution convolution = {p.x,
                                     weights.Get(stream, call.inputs[kLayerWeights]),
                                     p.outlet.y,
                                     {.window = {y.size, x.size},
                                      .strides = {y.stride, x.stride},
                                      .dilations = {y.dilation, x.dilation},
                                      .pad_before = {y.pad_before, x.pad_before},
                                      .pad_after = {y.pad_after, x.pad_after},
                                      .tf32 = UsesTf32(math)}};
  std::ranges::copy(call.inputs[kLayerInput].shape, convolution.geometry.x_shape);
  std::ranges::copy(call.outputs[0].shape, convolution.geometry.y_shape);
  if (!stream.Convolve(convolution)) return false;
  LaunchCompletion(stream, p, p.outlet);
  return true;
}

template <int kSize, int kStride>
bool LaunchIfUnrolled(Stream& stream, const DepthwiseWindow& p) {
  if (p.down.taps.value != kSize || p.across.taps.value != kSize || p.across.stride != kStride ||
      p.across.dilation != 1 || p.channels % 4 != 0 || !AreAligned({p.x, p.weights})) {
    return false;
  }
  stream.LaunchItems(Depthwise<kSize, kStride>{p}, p.items);
  return true;
}

/// How many windows of a transposed convolution can add into one output.
int64_t TapsPerPhase(const WindowAxis& axis) { return CeilDiv(axis.extent(), axis.stride); }

/// A transposed convolution is an ordinary one that has a set of columns for each phase of the
/// stride. Its weights are [taps down, taps across, depth, groups, phases down, across, columns].
Tensor WeightsByPhase(const ConvTranspose& op, const View& weights) {
  const auto& [y, x, padding] = op.window;
  const int64_t columns = weights.columns() / op.groups;
  Tensor result(DType::kFloat32, {TapsPerPhase(y), TapsPerPhase(x), weights.shape[2], op.groups,
                                  y.stride, x.stride, columns});
  std::ranges::fill(result.values<float>(), 0.0F);
  const Shape shape = {y.size, x.size, weights.shape[2], op.groups};
  for (PerAxis i = {}; weights.size() > 0;) {
    const int64_t down = i[0] * y.dilation;
    const int64_t across = i[1] * x.dilation;
    std::copy_n(&weights.at(i[0], i[1], i[2], i[3] * columns), columns,
                &ViewOf(result).at(down / y.stride, across / x.stride, i[2], i[3], down % y.stride,
                                   across % x.stride, 0));
    if (!Advance(i, shape)) break;
  }
  return result;
}

/// Reads its weights from a copy of its own.
class TransposedConvolution final : public Kernel {
 public:
  TransposedConvolution(const ConvTranspose& op, const View& weights, const Target& target)
      : op_(op),
        math_(target.math),
        weights_(target.gpu->Uploaded(ViewOf(WeightsByPhase(op, weights)))) {}

  Affinity affinity() const override { return Affinity::kDevice; }
  bool HasPacked(size_t operand) const override { return operand == kLayerWeights; }

  void Run(const Call& call) const override {
    const ShapeSpan in = call.inputs[kLayerInput].shape;
    const ShapeSpan out = call.outputs[0].shape;
    Int(std::max(core::Product(in), core::Product(out)));
    // Window i holds inputs i, i - 1 and so on, and gives the outputs from i * stride - pad on.
    const auto slide = [](const WindowAxis& axis, int64_t inputs, int64_t outputs) -> Slide {
      return {Int(inputs), CeilDiv(outputs + axis.pad_before, axis.stride), TapsPerPhase(axis), 1,
              -1};
    };
    const auto& [y, x, padding] = op_.window;
    const int64_t columns = out[3] / op_.groups;
    Product p = WindowProduct(call, op_.epilogue, op_.groups, y.stride * x.stride * columns,
                              slide(y, in[1], out[1]), slide(x, in[2], out[2]));
    Int(int64_t{p.rows} * p.weight_stride);
    p.weights = static_cast<const float*>(weights_.get());
    p.phase_columns = Int(columns);
    p.spread_down = {y.stride, Int(y.pad_before), Int(out[1])};
    p.spread_across = {x.stride, Int(x.pad_before), Int(out[2])};
    LaunchProduct(static_cast<Stream&>(*call.queue), p, math_);
  }

 private:
  ConvTranspose op_;
  Math math_;
  std::shared_ptr<void> weights_;
};

}  // namespace

void LaunchLinear(Stream& stream, const Call& call, const Outlet& outlet, Math math) {
  const View x = call.inputs[kLayerInput];
  const View gate = call.Optional(kLayerGate);
  const int64_t items = gate ? x.shape[0] : 1;
  Product p = MatrixProduct(x, call.inputs[kLayerWeights], outlet, items, x.rows() / items);
  p.gate = gate.as();
  if (!MultiplyByLibrary(stream, p, math)) LaunchProduct(stream, p, math);
}

std::unique_ptr<Kernel> MakeLinear(const Node& node, const Target& target) {
  const Epilogue epilogue = node.op.As<Linear>()->epilogue;
  if (!IsImplemented(epilogue.activation)) return nullptr;
  return KernelOf(Affinity::kDevice,
                  [epilogue, math = target.math](const Call& call, Stream& stream) {
                    LaunchLinear(stream, call, OutletOf(call, epilogue), math);
                  });
}

std::unique_ptr<Kernel> MakeMatMul(const Node& node, const Target& target) {
  if (!ReadsFloats(node)) return nullptr;
  return KernelOf(Affinity::kDevice, [math = target.math](const Call& call, Stream& stream) {
    const View y = call.outputs[0];
    const size_t outer = y.rank() - 2;
    Product p = MatrixProduct(call.inputs[0], call.inputs[1], {y.as()}, 1, y.shape[outer]);
    const std::array strides = {BroadcastStrides(call.inputs[0].shape, y.rank()),
                                BroadcastStrides(call.inputs[1].shape, y.rank()),
                                RowMajorStrides(y.shape)};
    p.batch = Int(core::Product(y.shape.first(outer)));
    p.items = WalkOf<3>(PerAxisOf(y.shape), outer, strides);
    if (!MultiplyByLibrary(stream, p, math)) LaunchProduct(stream, p, math);
  });
}

std::unique_ptr<Kernel> MakeConv(const Node& node, const Target& target) {
  const Conv op = *node.op.As<Conv>();
  if (!IsImplemented(op.epilogue.activation) || (op.exact && target.math != Math::kFp32))
    return nullptr;
  const auto weights = ConstantOperand(node, kLayerWeights) && !op.exact
                           ? std::make_shared<LibraryWeights>()
                           : nullptr;
  return KernelOf(
      Affinity::kDevice, [op, weights, math = target.math](const Call& call, Stream& stream) {
        const ShapeSpan in = call.inputs[kLayerInput].shape;
        const ShapeSpan out = call.outputs[0].shape;
        const Window window = op.window.Resolved(in[1], in[2]);
        const Product p =
            WindowProduct(call, op.epilogue, op.groups, out[3] / op.groups,
                          SlideOf(window.y, in[1], out[1]), SlideOf(window.x, in[2], out[2]));
        if (!weights || !ConvolveByLibrary(stream, call, window, p, math, *weights))
          LaunchProduct(stream, p, math);
      });
}

std::unique_ptr<Kernel> MakeDepthwise(const Node& node, const Target&) {
  const Conv op = *node.op.As<Conv>();
  const Value weights = node.inputs[kLayerWeights];
  if (!IsImplemented(op.epilogue.activation) || weights.dim(2) != 1 || weights.dim(3) != op.groups)
    return nullptr;
  return KernelOf(Affinity::kDevice, [op](const Call& call, Stream& stream) {
    const ShapeSpan in = call.inputs[kLayerInput].shape;
    const ShapeSpan out = call.outputs[0].shape;
    const Window window = op.window.Resolved(in[1], in[2]);
    const int64_t runs = CeilDiv(out[2], DepthwiseWindow::kRun);
    const DepthwiseWindow p = {.x = call.inputs[kLayerInput].as(),
                               .weights = call.inputs[kLayerWeights].as(),
                               .outlet = OutletOf(call, op.epilogue),
                               .items = Int(out[0] * out[1] * runs * QuadsOf(out[3])),
                               .channels = Int(out[3]),
                               .quads = QuadsOf(out[3]),
                               .runs = runs,
                               .down = SlideOf(window.y, in[1], out[1]),
                               .across = SlideOf(window.x, in[2], out[2])};
    if (!LaunchIfUnrolled<3, 1>(stream, p) && !LaunchIfUnrolled<3, 2>(stream, p) &&
        !LaunchIfUnrolled<5, 1>(stream, p) && !LaunchIfUnrolled<5, 2>(stream, p)) {
      stream.LaunchItems(Depthwise<0, 0>{p}, p.items);
    }
  });
}

std::unique_ptr<Kernel> MakeConvTranspose(const Node& node, const Target& target) {
  // A large dilation or stride would make the weights by phase mostly zeros.
  constexpr int64_t kMostZeros = 16;
  const ConvTranspose& op = *node.op.As<ConvTranspose>();
  const auto is_dense = [](const WindowAxis& axis) {
    return TapsPerPhase(axis) * axis.stride <= kMostZeros * axis.size;
  };
  const View weights = ConstantOperand(node, kLayerWeights);
  if (!weights || !IsImplemented(op.epilogue.activation) || !is_dense(op.window.y) ||
      !is_dense(op.window.x))
    return nullptr;
  return std::make_unique<TransposedConvolution>(op, weights, target);
}

}  // namespace proa::core::cuda
