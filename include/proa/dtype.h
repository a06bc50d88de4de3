#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "proa/export.h"

namespace proa {

enum class DType : uint8_t {
  kFloat32,
  kFloat64,
  kFloat16,
  kBFloat16,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUInt8,
  kUInt16,
  kUInt32,
  kUInt64,
  kBool,
};

/// The bits of an IEEE half-precision number.
struct Float16 {
  uint16_t bits;
};

/// The upper 16 bits of a float.
struct BFloat16 {
  uint16_t bits;
};

/// Bytes per element.
PROA_API size_t SizeOf(DType dtype);

/// NumPy's name for the type, such as "float32".
PROA_API std::string_view NameOf(DType dtype);

constexpr bool IsFloat(DType dtype) { return dtype <= DType::kBFloat16; }
constexpr bool IsInteger(DType dtype) { return !IsFloat(dtype) && dtype != DType::kBool; }

/// The dtype whose elements are `T`.
template <class T>
consteval DType DTypeOf() {
  using U = std::remove_cv_t<T>;
  if (std::is_same_v<U, float>) return DType::kFloat32;
  if (std::is_same_v<U, double>) return DType::kFloat64;
  if (std::is_same_v<U, Float16>) return DType::kFloat16;
  if (std::is_same_v<U, BFloat16>) return DType::kBFloat16;
  if (std::is_same_v<U, int8_t>) return DType::kInt8;
  if (std::is_same_v<U, int16_t>) return DType::kInt16;
  if (std::is_same_v<U, int32_t>) return DType::kInt32;
  if (std::is_same_v<U, int64_t>) return DType::kInt64;
  if (std::is_same_v<U, uint8_t>) return DType::kUInt8;
  if (std::is_same_v<U, uint16_t>) return DType::kUInt16;
  if (std::is_same_v<U, uint32_t>) return DType::kUInt32;
  if (std::is_same_v<U, uint64_t>) return DType::kUInt64;
  if (std::is_same_v<U, bool>) return DType::kBool;
  throw std::false_type();  // Stops compilation: T is not an element type.
}

}  // namespace proa
