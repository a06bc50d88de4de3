#include "tensor/elements.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace proa::core {
namespace {

/// The layout of a 16-bit float.
template <class T>
struct Narrow {
  static constexpr int kFractionBits = std::is_same_v<T, Float16> ? 10 : 7;
  static constexpr int kOne = 1 << kFractionBits;
  static constexpr int kInfinity = 0x8000 - kOne;
  static constexpr int kBias = kInfinity / kOne / 2;

  static double Widen(T value) {
    const int magnitude = value.bits & 0x7FFF;
    const int exponent = std::max(magnitude / kOne, 1);
    double result = std::ldexp(magnitude - (exponent - 1) * kOne, exponent - kBias - kFractionBits);
    if (magnitude >= kInfinity) result = magnitude == kInfinity ? INFINITY : NAN;
    return value.bits == magnitude ? result : -result;
  }

  static T Round(double value) {
    const int sign = std::signbit(value) ? 0x8000 : 0;
    double magnitude = std::isnan(value) ? kInfinity + kOne / 2 : kInfinity;
    if (std::isfinite(value)) {
      const int exponent = std::max(std::ilogb(value), 1 - kBias);
      // A fraction that rounds up to 2 carries into the exponent, as it should.
      const double fraction = std::nearbyint(std::ldexp(std::abs(value), kFractionBits - exponent));
      magnitude = std::min<double>((exponent + kBias - 1) * kOne + fraction, kInfinity);
    }
    return {static_cast<uint16_t>(sign | static_cast<int>(magnitude))};
  }
};

template <class To, class From>
To ConvertOne(From value) {
  if constexpr (std::is_class_v<From>) {
    return ConvertOne<To>(Narrow<From>::Widen(value));
  } else if constexpr (std::is_class_v<To>) {
    return Narrow<To>::Round(static_cast<double>(value));
  } else if constexpr (std::is_floating_point_v<From> && IsInteger(DTypeOf<To>())) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    return value >= static_cast<From>(Limits::max()) ? Limits::max() : static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace

void ConvertElements(const View& from, const View& to) {
  VisitAnyType(from.dtype, [&]<class From>(From) {
    VisitAnyType(to.dtype, [&]<class To>(To) {
      std::transform(from.as<From>(), from.as<From>() + from.size(), to.as<To>(),
                     [](From value) { return ConvertOne<To>(value); });
    });
  });
}

Tensor Converted(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  Tensor result(dtype, tensor.shape());
  ConvertElements(ViewOf(tensor), ViewOf(result));
  return result;
}

bool AllFit(const View& integers, DType dtype) {
  const auto visit_integer = [](DType type, const auto& visit) {
    return VisitAmong<int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t>(
        type, visit);
  };
  return visit_integer(integers.dtype, [&]<class From>(From) {
    if (integers.size() == 0) return true;
    const auto extremes = std::ranges::minmax(std::span(integers.as<From>(), integers.size()));
    return visit_integer(dtype, [&]<class To>(To) {
      return std::in_range<To>(extremes.min) && std::in_range<To>(extremes.max);
    });
  });
}

}  // namespace proa::core
