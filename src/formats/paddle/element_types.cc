#include "formats/paddle/element_types.h"

#include "base/check.h"

namespace proa::core::paddle {
namespace {

struct Spellings {
  DType dtype;
  int64_t code;
  std::string_view pir_attribute;
  std::string_view pir_type;
};

constexpr Spellings kTypes[] = {
    {DType::kFloat32, 5, "float32", "0.t_f32"}, {DType::kInt64, 3, "int64", "0.t_i64"},
    {DType::kInt32, 2, "int32", "0.t_i32"},     {DType::kBool, 0, "bool", "0.t_bool"},
    {DType::kInt16, 1, "int16", "0.t_i16"},     {DType::kFloat16, 4, "float16", "0.t_f16"},
    {DType::kFloat64, 6, "float64", "0.t_f64"}, {DType::kUInt8, 20, "uint8", "0.t_ui8"},
    {DType::kInt8, 21, "int8", "0.t_i8"},       {DType::kBFloat16, 22, "bfloat16", "0.t_bf16"},
};

}  // namespace

std::optional<DType> FindElementType(int64_t code) {
  for (const Spellings& type : kTypes) {
    if (type.code == code) return type.dtype;
  }
  return std::nullopt;
}

DType ElementType(int64_t code) {
  const std::optional<DType> dtype = FindElementType(code);
  if (!dtype) Fail<UnsupportedError>("Paddle element type {} is not supported", code);
  return *dtype;
}

std::optional<int64_t> CodeOfPirType(std::string_view name) {
  for (const Spellings& type : kTypes) {
    if (name == type.pir_attribute || name == type.pir_type) return type.code;
  }
  return name.starts_with("Undefined") ? std::optional(kUndefinedType) : std::nullopt;
}

}  // namespace proa::core::paddle
