#include <charconv>

#include "formats/paddle/converters.h"
#include "tensor/elements.h"

// Operators that make a tensor from attributes or sizes alone.

namespace proa::core::paddle {
namespace {

template <class T>
std::optional<Tensor> Parse(std::string_view text) {
  T value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return TensorOf<T>({value}, {});
}

/// `str_value` keeps the integers that a float `value` would round.
Value FillValue(Site& op, GraphBuilder& b, DType dtype) {
  const std::string_view text = op.Text("str_value", "");
  const Value value = op.Number("value", dtype, {"ValueTensor"});
  if (text.empty() || op.Optional("ValueTensor")) return value ? value : b.Scalar(0, dtype);
  std::optional<Tensor> parsed = Parse<int64_t>(text);
  if (!parsed) parsed = Parse<double>(text);
  if (!parsed) Fail("str_value '{}' is not a number", text);
  return b.Constant(Converted(*parsed, dtype));
}

void Fill(Site& op, GraphBuilder& b, Dims shape, DType default_dtype = DType::kFloat32) {
  const Value value = FillValue(op, b, op.Type("dtype").value_or(default_dtype));
  op.SetOutput(b.Apply(Expand{std::move(shape)}, {value}));
}

void ConvertFillConstant(Site& op, GraphBuilder& b) {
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

/// The one list that has the values: older exporters keep a list for each dtype.
Tensor AssignedValues(Site& op) {
  Tensor values(DType::kInt64, {0});
  for (const std::string_view name :
       {"bool_values", "fp32_values", "fp64_values", "int32_values", "int64_values", "values"}) {
    const auto keep = [&](const auto& list) {
      if (!list.empty()) values = TensorOf(list, {std::ssize(list)});
    };
    op.HoldsIntegers(name) ? keep(op.Ints(name)) : keep(op.Floats(name));
  }
  return values;
}

void ConvertAssignValue(Site& op, GraphBuilder& b) {
  op.IgnoreInput("Overwritten");
  const Value values =
      b.Constant(Converted(AssignedValues(op), op.Type("dtype").value_or(DType::kFloat32)));
  op.SetOutput(op.Has("shape") ? compose::Reshaped(b, values, op.Sizes("shape")) : values);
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
      {"fill_any_like", ConvertFillAnyLike},
      {"fill_constant", ConvertFillConstant},
      {"fill_constant_batch_size_like", ConvertFillBatchSizeLike},
      {"shape", ConvertShape},
      {"shape64", ConvertShape64},
  };
  return kTable;
}

}  // namespace proa::core::paddle
