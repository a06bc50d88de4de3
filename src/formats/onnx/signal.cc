#include <numbers>

#include "formats/onnx/converters.h"
#include "formats/onnx/operands.h"
#include "formats/onnx/tensor_proto.h"
#include "ops/fourier.h"

// Fourier transforms, and the windows and filters that go with them.

namespace proa::core::onnx {
namespace {

/// Cuts an axis to `size`, or fills it up with zeros.
Value Fitted(GraphBuilder& b, Value x, int64_t axis, const Dim& size) {
  axis = NormalizeAxis(axis, x.rank());
  Dims shape = x.shape();
  Dims after(x.rank(), 0);
  after[axis] = size - x.dim(axis);
  shape[axis] = size;
  return compose::Reshaped(b, compose::Padded(b, x, Pad::Mode::kConstant, Dims(x.rank(), 0), after),
                           shape);
}

/// Of [..., N, 1] or [..., N, 2]. With `onesided`, only the frequencies up to N / 2.
Value Spectrum(GraphBuilder& b, Value x, bool inverse, bool onesided) {
  b.sizes().RequireBroadcastsTo(Dims{x.dim(-1)}, Dims{2});
  const Value y = b.Apply(Fourier{inverse}, {Fitted(b, x, -1, 2)});
  return onesided ? Fitted(b, y, -2, FloorDiv(y.dim(-2), 2) + 1) : y;
}

/// The real signal of `length` whose frequencies up to half that are `half`.
Value RealSignal(GraphBuilder& b, Value half, const Dim& length) {
  // Each of the other frequencies is the conjugate of its mirror image.
  const Value own = compose::Arange(b, length);
  const Value mirror = compose::Sub(b, b.FromSizes({length}), own);
  const Value whole = compose::Take(b, Fitted(b, half, -2, FloorDiv(length, 2) + 1),
                                    b.Apply(Binary{Binary::Fn::kMin}, {own, mirror}), -2);
  const Value is_mirrored =
      compose::Unsqueeze(b, compose::Compared(b, Compare::Fn::kGreater, own, mirror), {1});
  const Value signs = compose::Select(b, is_mirrored, b.FromSizes({1, -1}), b.FromSizes({1, 1}));
  const Value conjugated = compose::Mul(b, whole, compose::CastTo(b, signs, whole.dtype()));
  return Fitted(b, Spectrum(b, conjugated, /*inverse=*/true, /*onesided=*/false), -1, 1);
}

void ConvertDFT(Site& op, GraphBuilder& b) {
  const std::vector<int64_t> given = op.IntsOrInput("axis", 2);
  const int64_t rank = op.Input(0).rank();
  const int64_t axis = NormalizeAxis(given.empty() ? (op.opset() < 20 ? 1 : -2) : given[0], rank);
  Require(axis < rank - 1, "the last axis holds the parts of a number, and cannot be transformed");
  const Value x = compose::MoveAxis(b, op.Input(0), axis, -2);
  const bool inverse = op.Flag("inverse");
  const bool onesided = op.Flag("onesided");
  Dim length = inverse && onesided ? 2 * (x.dim(-2) - 1) : x.dim(-2);
  if (const Value wanted = op.Optional(1)) length = OneSize(b, wanted);
  const Value y = inverse && onesided ? RealSignal(b, x, length)
                                      : Spectrum(b, Fitted(b, x, -2, length), inverse, onesided);
  op.SetOutput(compose::MoveAxis(b, y, -2, axis));
}

void ConvertSTFT(Site& op, GraphBuilder& b) {
  Value signal = op.Input(0);
  if (signal.rank() == 2) signal = compose::Unsqueeze(b, signal, {2});  // As PyTorch exports it.
  Require(signal.rank() == 3, "the signal must have 3 axes, got {}", signal.type());
  const Dim step = b.sizes().RequireAtLeast(OneSize(b, op.Input(1)), 1, "the step between frames");
  const Value window = op.Optional(2);
  Dim length = (window ? window : signal).dim(window ? 0 : 1);
  if (const Value wanted = op.Optional(3)) length = OneSize(b, wanted);

  const Dim slack =
      b.sizes().RequireAtLeast(signal.dim(1), length, "the length of the signal") - length;
  const Value starts =
      compose::Mul(b, compose::Arange(b, FloorDiv(slack, step) + 1), b.FromSizes({step}));
  const Value positions =
      compose::Add(b, compose::Unsqueeze(b, starts, {1}), compose::Arange(b, length));
  Value frames = compose::Take(b, signal, positions, 1);
  if (window) frames = compose::Mul(b, frames, compose::Reshaped(b, window, {length, 1}));
  op.SetOutput(Spectrum(b, frames, /*inverse=*/false, op.Flag("onesided", true)));
}

void SetOutputAsAsked(Site& op, GraphBuilder& b, Value y) {
  op.SetOutput(compose::CastTo(b, y, ElementType(op.Int("output_datatype", 1))));
}

/// The window that is a sum of cosines: of no cycles, one, two and so on, with these weights.
void SumCosines(Site& op, GraphBuilder& b, std::initializer_list<double> weights) {
  const Dim size = OneSize(b, op.Input(0));
  const Value period = b.FromSizes({op.Flag("periodic", true) ? size : size - 1});
  const Value turns = compose::Div(b, compose::Arange(b, size, DType::kFloat64),
                                   compose::CastTo(b, period, DType::kFloat64));
  Values terms;
  for (const double weight : weights) {
    const Value angles =
        idioms::Times(b, turns, 2 * std::numbers::pi * static_cast<double>(terms.size()));
    terms.push_back(idioms::Times(b, compose::Mapped(b, Unary::Fn::kCos, angles), weight));
  }
  SetOutputAsAsked(op, b, idioms::Accumulated(b, Binary::Fn::kAdd, terms));
}

void ConvertHannWindow(Site& op, GraphBuilder& b) { SumCosines(op, b, {0.5, -0.5}); }
void ConvertBlackmanWindow(Site& op, GraphBuilder& b) { SumCosines(op, b, {0.42, -0.5, 0.08}); }

void ConvertHammingWindow(Site& op, GraphBuilder& b) {
  if (op.opset() < 29) return SumCosines(op, b, {25.0 / 46, -21.0 / 46});
  SumCosines(op, b, {op.Double("alpha", 0.54), -op.Double("beta", 0.46)});
}

void ConvertMelWeightMatrix(Site& op, GraphBuilder& b) {
  const auto number = [&](size_t index) {
    return compose::CastTo(b, op.Input(index), DType::kFloat64);
  };
  // The mel scale, but for a factor that cancels.
  constexpr double kCornerHertz = 700;
  const auto pitch = [&](Value hertz) {
    return compose::Mapped(b, Unary::Fn::kLog1p, idioms::Times(b, hertz, 1 / kCornerHertz));
  };
  const Dim filters = OneSize(b, op.Input(0));
  const Value lowest = pitch(number(3));
  const Value spacing =
      compose::Div(b, compose::Sub(b, pitch(number(4)), lowest), idioms::Plus(b, number(0), 2));
  // The bin of each filter's left foot, peak or right foot.
  const auto bins_of = [&](double corner) {
    const Value steps = idioms::Plus(b, compose::Arange(b, filters, DType::kFloat64), corner);
    const Value pitches = compose::Add(b, compose::Mul(b, steps, spacing), lowest);
    const Value hertz =
        idioms::Times(b, compose::Mapped(b, Unary::Fn::kExpm1, pitches), kCornerHertz);
    return b.Apply(Binary{Binary::Fn::kFloorDiv},
                   {compose::Mul(b, hertz, idioms::Plus(b, number(1), 1)), number(2)});
  };
  const Dim count = FloorDiv(OneSize(b, op.Input(1)), 2) + 1;
  const Value bins = compose::Unsqueeze(b, compose::Arange(b, count, DType::kFloat64), {1});
  const Value peaks = bins_of(1);
  const Value feet = compose::Select(b, compose::Compared(b, Compare::Fn::kLess, bins, peaks),
                                     bins_of(0), bins_of(2));
  // A side of no width falls as one of width 1 does: to 0 at the next bin.
  const auto distance = [&](Value x) {
    return compose::Mapped(b, Unary::Fn::kAbs, compose::Sub(b, x, peaks));
  };
  const Value widths = idioms::Clipped(b, distance(feet), b.Scalar(1), {});
  const Value heights = compose::Div(b, compose::Sub(b, widths, distance(bins)), widths);
  SetOutputAsAsked(op, b, idioms::Clipped(b, heights, b.Scalar(0), {}));
}

}  // namespace

Family SignalConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"BlackmanWindow", ConvertBlackmanWindow},   {"DFT", ConvertDFT},
      {"HammingWindow", ConvertHammingWindow},     {"HannWindow", ConvertHannWindow},
      {"MelWeightMatrix", ConvertMelWeightMatrix}, {"STFT", ConvertSTFT},
  };
  return kTable;
}

}  // namespace proa::core::onnx
