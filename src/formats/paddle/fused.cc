#include "formats/paddle/converters.h"
#include "formats/paddle/expansion.h"
#include "ops/compose_quantization.h"

// Operators that only Paddle-Lite's converter and Paddle's own passes write. By now Unfuse has
// taken their biases and activations away.

namespace proa::core::paddle {
namespace {

constexpr char kAdd[] = "elementwise_add";
constexpr char kConv[] = "conv2d";
constexpr char kDiv[] = "elementwise_div";
constexpr char kMax[] = "elementwise_max";
constexpr char kMin[] = "elementwise_min";
constexpr char kMul[] = "elementwise_mul";
constexpr char kSub[] = "elementwise_sub";

template <const char* kType>
void ConvertAs(Site& op, GraphBuilder& b) {
  Converters().at(kType).convert(op, b);
}

void ConvertFc(Site& op, GraphBuilder& b) {
  // What is left of the product that it was made from.
  op.Ignore({"scale_out", "scale_x", "scale_y", "x_num_col_dims", "y_num_col_dims"});
  Value x = op.Input("Input");
  Value weights = op.Input("W");
  Require(weights.rank() == 2, "W must be a matrix, got {}", weights.type());
  if (op.Flag("padding_weights")) {
    constexpr int64_t kPadding = 4;
    for (const int64_t axis : {0, 1}) weights = compose::Sliced(b, weights, axis, 0, -kPadding);
  }
  // A matmul sums over the last axis alone, unless a flatten before it was dropped too.
  const bool is_flat = !x.dim(-1).constant() || x.dim(-1) == weights.dim(0);
  const int64_t first_summed = op.Int("in_num_col_dims", 1);
  if (!op.Text("op_type", "").starts_with("matmul") || !is_flat) {
    x = compose::Flatten(b, x, first_summed, -1);
  }
  op.SetOutput(compose::MatrixProduct(b, x, weights));
}

/// Changes a tensor's precision, as its `alias` says: "fp32_to_int8", for one.
Value Calibrated(Site& op, GraphBuilder& b, Value x) {
  const std::string_view alias = op.Text("alias");
  const std::vector<double> steps = op.Floats("scale");
  const int64_t axis = op.Int("axis", 0);
  if (alias.ends_with("_to_int8")) {
    const Value scaled = idioms::Times(b, x, 1 / op.Float("scale"));
    const Value levels = compose::NearestLevels(b, scaled, {-127, 127, Unary::Fn::kRoundAway});
    return compose::LevelsAs(b, levels, DType::kInt8);
  }
  if (alias.starts_with("int8_to_")) {
    const size_t widest = op.Flag("is_bias") ? sizeof(int32_t) : sizeof(int16_t);
    if (!IsInteger(x.dtype()) || SizeOf(x.dtype()) > widest) return x;
    return compose::Mul(b, compose::LevelsOf(b, x), compose::PerTensorOrAxis(b, steps, x, axis));
  }
  const std::string_view target = alias.substr(alias.rfind('_') + 1);
  // Half precision is only a device's way to save time, so float32 stands in for it.
  if (IsAmong(target, {"float", "fp16", "fp32"})) return compose::CastTo(b, x, DType::kFloat32);
  Require<UnsupportedError>(IsAmong(target, {"int32", "int64"}),
                            "the conversion '{}' is not supported", alias);
  return compose::CastTo(b, x, target == "int32" ? DType::kInt32 : DType::kInt64);
}

void ConvertCalib(Site& op, GraphBuilder& b) {
  op.MapElements([&](Value x) { return Calibrated(op, b, x); });
}

/// Moves a tensor to a device, or into the layout of its kernels.
void ConvertMove(Site& op, GraphBuilder&) {
  constexpr int64_t kConvertsPixels = 1;
  Require<UnsupportedError>(
      op.Int("process_type", 0) != kConvertsPixels,
      "converting 8-bit pixels on the device (process_type = 1) is not supported");
  if (const Value array = op.Optional("InputArray")) return op.SetOutput("OutArray", array);
  op.MapElements([](Value x) { return x; });
}

/// Carries a value into the next turn of a loop, where the converter has given each its own name.
void ConvertWriteBack(Site& op, GraphBuilder&) {
  op.Ignore({"tensor_array_copy"});
  op.SetOutput(op.Input("X"));
}

}  // namespace

Family FusedConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"calib", ConvertCalib},
      {"calib_once", ConvertCalib},
      {"fc", ConvertFc},
      {"fused_conv2d", ConvertAs<kConv>},
      {"fused_elementwise_add", ConvertAs<kAdd>},
      {"fused_elementwise_div", ConvertAs<kDiv>},
      {"fused_elementwise_mul", ConvertAs<kMul>},
      {"fused_elementwise_sub", ConvertAs<kSub>},
      {"fusion_elementwise_add_activation", ConvertAs<kAdd>},
      {"fusion_elementwise_div_activation", ConvertAs<kDiv>},
      {"fusion_elementwise_max_activation", ConvertAs<kMax>},
      {"fusion_elementwise_min_activation", ConvertAs<kMin>},
      {"fusion_elementwise_mul_activation", ConvertAs<kMul>},
      {"fusion_elementwise_sub_activation", ConvertAs<kSub>},
      {"io_copy", ConvertMove},
      {"io_copy_once", ConvertMove},
      {"layout", ConvertMove},
      {"layout_once", ConvertMove},
      {"write_back", ConvertWriteBack},
  };
  return kTable;
}

}  // namespace proa::core::paddle
