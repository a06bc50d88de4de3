#pragma once

#include <cmath>
#include <cstring>
#include <type_traits>

#include "ops/elementwise.h"
#include "tensor/elements.h"

// Arithmetic on single elements, for reference implementations.

namespace proa::core {

/// Every type but the 16-bit floats, which GraphBuilder widens.
decltype(auto) VisitComputable(DType dtype, const auto& visit) {
  return VisitAmong<float, double, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t,
                    uint64_t, bool>(dtype, visit);
}

/// Throws UnsupportedError for a type that VisitComputable leaves out.
inline void RequireComputable(DType dtype) {
  Require<UnsupportedError>(!IsHalf(dtype), "{} is not supported here", dtype);
}

/// The 64-bit type that holds every `T`.
template <class T>
using Widest = std::conditional_t<std::is_floating_point_v<T>, double,
                                  std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>>;

/// What Binary computes. Narrowing the result gives the answer for a narrower type.
double Apply(Binary::Fn fn, double a, double b);
int64_t Apply(Binary::Fn fn, int64_t a, int64_t b);
uint64_t Apply(Binary::Fn fn, uint64_t a, uint64_t b);

/// The same for any computable type, with sums and products inline.
template <class T>
[[gnu::always_inline]] inline T Combined(Binary::Fn fn, T a, T b) {
  // Integers wrap around, where signed arithmetic would be undefined.
  using Ring = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  if constexpr (!std::is_same_v<T, bool>) {
    if (fn == Binary::Fn::kAdd) return static_cast<T>(static_cast<Ring>(a) + static_cast<Ring>(b));
    if (fn == Binary::Fn::kMul) return static_cast<T>(static_cast<Ring>(a) * static_cast<Ring>(b));
  }
  return static_cast<T>(Apply(fn, static_cast<Widest<T>>(a), static_cast<Widest<T>>(b)));
}

/// memcpy, without a call for the size of one element.
inline void CopyBytes(std::byte* to, const std::byte* from, size_t bytes) {
  if (bytes == 4) {
    std::memcpy(to, from, 4);
  } else if (bytes == 8) {
    std::memcpy(to, from, 8);
  } else {
    std::memcpy(to, from, bytes);
  }
}

}  // namespace proa::core
