#include "formats/paddle/converters.h"
#include "ops/compose_quantization.h"

// Paddle's quantizers keep their levels in float tensors. A scale is the size that the highest
// level stands for.

namespace proa::core::paddle {
namespace {

/// Where a quantizer finds its scale.
enum class Scale : uint8_t { kStored, kLargest, kLargestPerChannel };

float HighestLevel(int64_t bits) {
  Require(bits >= 2 && bits <= 24, "cannot quantize to {} bits", bits);
  return static_cast<float>((1 << (bits - 1)) - 1);
}

Value Quantized(Site& op, GraphBuilder& b, Value x, Value scale, float highest,
                int64_t default_round_type) {
  constexpr double kNegligible = 1e-30;
  constexpr double kNudge = 1e-6;
  const bool ties_to_even = op.Int("round_type", default_round_type) == 0;
  // The other way clips `x` to the scale first, so a negligible scale leaves nothing of it.
  const Value otherwise =
      ties_to_even ? idioms::Reciprocal(b, idioms::Plus(b, scale, kNudge)) : b.Scalar(0);
  const Value inverse =
      compose::Select(b, compose::Compared(b, Compare::Fn::kGreater, scale, kNegligible),
                      idioms::Reciprocal(b, scale), otherwise);
  return compose::NearestLevels(b, compose::Mul(b, x, idioms::Times(b, inverse, highest)),
                                ties_to_even
                                    ? compose::Quantizer{-highest - 1, highest}
                                    : compose::Quantizer{-highest, highest, Unary::Fn::kRoundAway});
}

Value Dequantized(GraphBuilder& b, Value levels, Value scale, double highest) {
  const Value step = compose::Div(b, scale, b.Scalar(highest));
  return compose::Mul(b, compose::LevelsOf(b, levels), step);
}

/// The state that training keeps in order to update a stored scale.
void IgnoreTrainingState(Site& op) {
  op.Ignore({"moving_rate", "window_size"});
  for (const std::string_view slot : {"InAccum", "InState", "Iter"}) op.IgnoreInput(slot);
}

Value FindScale(Site& op, GraphBuilder& b, Value x, Scale source) {
  if (source == Scale::kStored) {
    Require<UnsupportedError>(op.Flag("is_test"),
                              "a scale that is still being trained "
                              "(is_test = 0) is not supported");
    IgnoreTrainingState(op);
    return compose::Reshaped(b, op.Input("InScale"), {});
  }
  // For weights Paddle may have stored the result, which is the same unless they changed since.
  std::vector<int64_t> axes = idioms::AxisRange(0, x.rank());
  if (source == Scale::kLargestPerChannel) {
    std::erase(axes, NormalizeAxis(op.Int("quant_axis", 0), x.rank()));
  }
  return compose::Reduced(b, idioms::Abs(b, x), Reduce::Fn::kMax, axes, /*keep_axes=*/true);
}

template <Scale kSource, bool kDequantizes>
void ConvertFakeQuantize(Site& op, GraphBuilder& b) {
  const Value x = op.Input("X");
  const Value scale = FindScale(op, b, x, kSource);
  const float highest = HighestLevel(op.Int("bit_length", 8));
  const Value levels = Quantized(op, b, x, scale, highest, /*default_round_type=*/1);
  op.SetOutput(kDequantizes ? Dequantized(b, levels, scale, highest) : levels);
  op.SetOutput("OutScale", compose::Reshaped(b, scale, {Product(scale.shape())}));
}

void ConvertObserver(Site& op, GraphBuilder&) {
  IgnoreTrainingState(op);
  op.SetOutput(op.Input("X"));
}

void ConvertDequantize(Site& op, GraphBuilder& b) {
  const Value scale = compose::Reshaped(b, op.Input("Scale"), {});
  op.SetOutput(Dequantized(b, op.Input("X"), scale, op.Float("max_range")));
}

/// One scale is that of weights. Two are those of a product's weights and of its input.
void ConvertChannelDequantize(Site& op, GraphBuilder& b) {
  const Value x = op.Input("X");
  const Values scales = op.Inputs("Scales");
  Require(scales.size() == 1 || scales.size() == 2, "Scales must be 1 or 2 tensors, not {}",
          scales.size());
  std::vector<int64_t> bits = op.Ints("quant_bits");
  bits.resize(2, 8);
  const int64_t weight_axis = op.Int("quant_axis", 0);
  const int64_t product_axis = op.Int("x_num_col_dims", 1);
  Value scale =
      compose::PerTensorOrAxis(b, scales[0], x, scales.size() == 1 ? weight_axis : product_axis);
  double highest = HighestLevel(bits[0]);
  if (scales.size() == 2) {
    scale = compose::Mul(b, scale, compose::Reshaped(b, scales[1], {}));
    highest *= HighestLevel(bits[1]);
  }
  op.SetOutput(Dequantized(b, x, scale, highest));
}

template <bool kQuantizes>
void ConvertLinear(Site& op, GraphBuilder& b) {
  IgnoreTrainingState(op);
  // Paddle's kernels read neither of these.
  op.IgnoreInput("ZeroPoint");
  op.Ignore({"qmin"});
  const Value x = op.Input("X");
  const Value scale = compose::PerTensorOrAxis(b, op.Input("Scale"), x, op.Int("quant_axis", 0));
  const float highest = op.Float("qmax", HighestLevel(op.Int("bit_length", 8)));
  // These two stand for 8-bit floats.
  Require<UnsupportedError>(highest != 448 && highest != 57344, "qmax = {} is not supported",
                            highest);
  op.Ignore({"round_type"});
  if (op.Flag("only_observer")) return op.SetOutput("Y", x);
  if (kQuantizes) op.Expect("is_test", 1);
  op.SetOutput("Y", kQuantizes ? Quantized(op, b, x, scale, highest, /*default_round_type=*/0)
                               : Dequantized(b, x, scale, highest));
}

// The next three are oneDNN's, whose levels are integers, and whose scales count the levels in 1.

Value ToOneDnnLevels(GraphBuilder& b, Value x, double shift, DType dtype) {
  const Value shifted = idioms::Plus(b, x, shift);
  return compose::LevelsAs(b, compose::NearestLevels(b, shifted, compose::Quantizer::For(dtype)),
                           dtype);
}

void ConvertOneDnnQuantize(Site& op, GraphBuilder& b) {
  op.Ignore({"output_format"});
  const Value x = compose::CastTo(b, op.Input("Input"), DType::kFloat32);
  std::vector<double> scales = op.Floats("Scale");
  if (scales.empty()) scales = {1};
  const Value scaled =
      compose::Mul(b, x, compose::PerTensorOrAxis(b, scales, x, op.Int("axis", 0)));
  const double shift = op.Double("Shift", 0);
  const DType dtype = op.Flag("is_negative_input") && shift == 0 ? DType::kInt8 : DType::kUInt8;
  // bfloat16 is only a way to save time, so float32 stands in for it.
  op.SetOutput("Output", op.Flag("bfloat16") ? x : ToOneDnnLevels(b, scaled, shift, dtype));
}

Value FromOneDnnLevels(GraphBuilder& b, Value x, double shift, double factor) {
  return idioms::Times(b, compose::LevelsOf(b, x, b.Scalar(shift)), factor);
}

void ConvertOneDnnDequantize(Site& op, GraphBuilder& b) {
  op.Ignore({"is_negative_input"});  // The input's type tells.
  op.SetOutput("Output", FromOneDnnLevels(b, op.Input("Input"), op.Double("Shift", 0),
                                          1 / op.Double("Scale", 1)));
}

void ConvertOneDnnRequantize(Site& op, GraphBuilder& b) {
  const Value x = op.Input("Input");
  const Value scaled = FromOneDnnLevels(b, x, op.Double("Shift_in", 1),
                                        op.Double("Scale_out", 1) / op.Double("Scale_in", 1));
  const double shift = op.Double("Shift_out", 1);
  op.SetOutput("Output", ToOneDnnLevels(b, scaled, shift, shift != 0 ? DType::kUInt8 : x.dtype()));
}

}  // namespace

Family QuantizationConverters() {
  using enum Scale;
  static constexpr Converter<Site> kTable[] = {
      {"dequantize", ConvertOneDnnDequantize},
      {"dequantize_abs_max", ConvertDequantize},
      {"dequantize_linear", ConvertLinear<false>},
      {"fake_channel_wise_dequantize_max_abs", ConvertChannelDequantize},
      {"fake_channel_wise_quantize_abs_max", ConvertFakeQuantize<kLargestPerChannel, false>},
      {"fake_channel_wise_quantize_dequantize_abs_max",
       ConvertFakeQuantize<kLargestPerChannel, true>},
      {"fake_dequantize_max_abs", ConvertDequantize},
      {"fake_quantize_abs_max", ConvertFakeQuantize<kLargest, false>},
      {"fake_quantize_dequantize_abs_max", ConvertFakeQuantize<kLargest, true>},
      {"fake_quantize_dequantize_moving_average_abs_max", ConvertFakeQuantize<kStored, true>},
      {"fake_quantize_moving_average_abs_max", ConvertFakeQuantize<kStored, false>},
      {"fake_quantize_range_abs_max", ConvertFakeQuantize<kStored, false>},
      {"moving_average_abs_max_scale", ConvertObserver},
      {"quantize", ConvertOneDnnQuantize},
      {"quantize_linear", ConvertLinear<true>},
      {"requantize", ConvertOneDnnRequantize},
  };
  return kTable;
}

Signatures QuantizationSignatures() {
  constexpr std::string_view kLinear = "X Scale ZeroPoint InAccum InState";
  constexpr std::string_view kMoving = "X InScale InAccum InState";
  constexpr std::string_view kScaled = "Out OutScale";
  constexpr auto kSame = [](std::string_view name, std::string_view operands,
                            std::string_view results = "Out") {
    // A form that works in place updates only the state of training.
    return PirSignature{name, name.substr(0, name.size() - name.ends_with('_')), operands, "",
                        results};
  };
  static constexpr PirSignature kTable[] = {
      kSame("dequantize_abs_max", "X Scale"),
      kSame("dequantize_linear", kLinear, "Y"),
      kSame("dequantize_linear_", kLinear, "Y"),
      kSame("fake_channel_wise_dequantize_max_abs", "X Scales"),
      kSame("fake_channel_wise_quantize_abs_max", "X", kScaled),
      kSame("fake_channel_wise_quantize_dequantize_abs_max", "X", kScaled),
      kSame("fake_dequantize_max_abs", "X Scale"),
      kSame("fake_quantize_abs_max", "X", kScaled),
      kSame("fake_quantize_dequantize_abs_max", "X", kScaled),
      kSame("fake_quantize_dequantize_moving_average_abs_max", kMoving, kScaled),
      kSame("fake_quantize_dequantize_moving_average_abs_max_", kMoving, kScaled),
      kSame("fake_quantize_moving_average_abs_max", kMoving, kScaled),
      kSame("fake_quantize_moving_average_abs_max_", kMoving, kScaled),
      kSame("fake_quantize_range_abs_max", "X InScale Iter", kScaled),
      kSame("fake_quantize_range_abs_max_", "X InScale Iter", kScaled),
      kSame("moving_average_abs_max_scale", "X InAccum InState"),
      kSame("moving_average_abs_max_scale_", "X InAccum InState"),
      kSame("quantize_linear", kLinear, "Y"),
      kSame("quantize_linear_", kLinear, "Y"),
  };
  return kTable;
}

}  // namespace proa::core::paddle
