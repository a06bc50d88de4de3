#include "formats/paddle/converters.h"
#include "formats/paddle/operands.h"

// Operators that make a tensor from attributes or sizes alone.

namespace proa::core::paddle {
namespace {

/// `str_value` keeps the integers that a float `value` would round.
Value FillValue(Site& op, GraphBuilder& b, DType dtype) {
  const std::string_view text = op.Text("str_value", "");
  const Value value = op.Number("value", dtype, {"ValueTensor"});
  if (text.empty() || op.Optional("ValueTensor")) return value ? value : b.Scalar(0, dtype);
  return SpelledNumber(b, text, dtype);
}

void Fill(Site& op, GraphBuilder& b, Dims shape, DType default_dtype = DType::kFloat32) {
  const Value value = FillValue(op, b, op.Type("dtype").value_or(default_dtype));
  op.SetOutput(b.Apply(Expand{std::move(shape)}, {value}));
}

void ConvertFillConstant(Site& op, GraphBuilder& b) {
  op.IgnoreInput("Overwritten");
  Fill(op, b, op.Sizes("shape", {"ShapeTensor", "ShapeTensorList"}));
}

void ConvertFillAnyLike(Site& op, GraphBuilder& b) {
  const Value x = op.Input("X");
  Fill(op, b, x.shape(), x.dtype());
}

void ConvertFillBatchSizeLike(Site& op, GraphBuilder& b) {
  Dims shape = op.Sizes("shape");
  const int64_t axis = NormalizeAxis(op.Int("output_dim_idx", 0), std::ssize(shape));
  shape[axis] = op.Input("Input").dim(op.Int("input_dim_idx", 0));
  Fill(op, b, std::move(shape));
}

void ConvertAssignValue(Site& op, GraphBuilder& b) {
  op.IgnoreInput("Overwritten");
  op.SetOutput(ListedValues(op, b, op.Type("dtype").value_or(DType::kFloat32)));
}

void ConvertRange(Site& op, GraphBuilder& b) {
  const DType dtype = op.Type("dtype").value_or(op.Input("Start").dtype());
  const auto bound = [&](std::string_view slot) {
    return compose::CastTo(b, compose::Reshaped(b, op.Input(slot), {}), dtype);
  };
  op.SetOutput(compose::Arange(b, bound("Start"), bound("End"), bound("Step")));
}

/// Each half is measured from its own end, so that both ends are exact.
void ConvertLinspace(Site& op, GraphBuilder& b) {
  const DType dtype = op.Type("dtype").value_or(DType::kFloat32);
  const auto end = [&](std::string_view slot) {
    const Value given = compose::CastTo(b, compose::Reshaped(b, op.Input(slot), {}), dtype);
    return compose::CastTo(b, given, DType::kFloat64);
  };
  const auto real = [&](const Dim& size) {
    return compose::CastTo(b, b.FromSizes({size}), DType::kFloat64);
  };
  const Value start = end("Start");
  const Value stop = end("Stop");
  const Dims number = op.Sizes("Num");
  Require(number.size() == 1, "Num must be one integer, got {}", Listed(number));
  const Dim count = b.sizes().RequireAtLeast(number[0], 0, "the number of points");
  const Value step = compose::Div(b, compose::Sub(b, stop, start), real(Max(count - 1, 1)));
  const Value index = compose::Arange(b, count, DType::kFloat64);
  const Value rising = compose::Add(b, start, compose::Mul(b, step, index));
  const Value falling =
      compose::Sub(b, stop, compose::Mul(b, step, compose::Sub(b, real(count - 1), index)));
  const Value in_first_half =
      compose::Compared(b, Compare::Fn::kLess, index, real(Max(FloorDiv(count, 2), 1)));
  op.SetOutput(compose::CastTo(b, compose::Select(b, in_first_half, rising, falling), dtype));
}

void ConvertSize(Site& op, GraphBuilder& b) {
  op.SetOutput(b.FromSizes({Product(op.Input("Input").shape())}, DType::kInt64, Shape()));
}

void ConvertShape(Site& op, GraphBuilder& b) {
  op.SetOutput(b.FromSizes(op.Input("Input").shape(), DType::kInt32));
}

void ConvertShape64(Site& op, GraphBuilder& b) {
  op.SetOutput("out", b.FromSizes(op.Input("input").shape(), DType::kInt64));
}

}  // namespace

Family SourceConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"assign_value", ConvertAssignValue},
      {"empty", ConvertFillConstant},
      {"fill_any", ConvertFillAnyLike},
      {"fill_any_like", ConvertFillAnyLike},
      {"fill_constant", ConvertFillConstant},
      {"fill_constant_batch_size_like", ConvertFillBatchSizeLike},
      {"fill_zeros_like", ConvertFillAnyLike},
      {"linspace", ConvertLinspace},
      {"range", ConvertRange},
      {"shape", ConvertShape},
      {"shape64", ConvertShape64},
      {"size", ConvertSize},
  };
  return kTable;
}

Signatures SourceSignatures() {
  static constexpr PirSignature kTable[] = {
      {"arange", "range", "Start End Step"},
      {"assign_value", "assign_value", ""},
      {"assign_value_", "assign_value", "Overwritten"},
      {"empty", "empty", "shape"},
      {"empty_like", "fill_any_like"},
      {"fill", "fill_any", "X value"},
      {"full", "fill_constant", ""},
      {"full_", "fill_constant", "Overwritten"},
      {"full_batch_size_like", "fill_constant_batch_size_like", "Input"},
      {"full_int_array", "assign_value", "", "value values"},
      {"full_like", "fill_any_like", "X value"},
      {"full_with_tensor", "fill_constant", "value shape"},
      {"linspace", "linspace", "Start Stop Num"},
      {"numel", "size", "Input"},
      {"shape", "shape", "Input"},
      {"shape64", "shape64", "input", "", "out"},
  };
  return kTable;
}

}  // namespace proa::core::paddle
