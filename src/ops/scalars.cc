#include "ops/scalars.h"

#include <algorithm>
#include <utility>

namespace proa::core {
namespace {

using Fn = Binary::Fn;

/// Whether a division that left `remainder` was rounded up, and not down.
template <class T>
bool RoundedUp(T remainder, T divisor) {
  return remainder != 0 && (remainder > 0) != (divisor > 0);
}

template <class T>
uint64_t IntegerPower(T base, T exponent) {
  // The reciprocal of any integer but 1 and -1 rounds to 0.
  if (std::cmp_less(exponent, 0) && base != 1 && !std::cmp_equal(base, -1)) return 0;
  uint64_t result = 1;
  auto factor = static_cast<uint64_t>(base);
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1, factor *= factor) {
    if (bits % 2 != 0) result *= factor;
  }
  return result;
}

template <class T>
uint64_t Divided(Fn fn, T a, T b) {
  Require<InputError>(b != 0, "integer division by zero");
  // The smallest integer over -1 would trap.
  const bool negates = std::cmp_equal(b, -1);
  const uint64_t quotient = negates ? 0 - static_cast<uint64_t>(a) : static_cast<uint64_t>(a / b);
  const T remainder = negates ? 0 : a % b;
  if (fn == Fn::kDiv) return quotient;
  if (fn == Fn::kFloorDiv) return RoundedUp(remainder, b) ? quotient - 1 : quotient;
  return fn == Fn::kMod && RoundedUp(remainder, b) ? remainder + b : remainder;
}

/// The bits of the result, so that it wraps around.
template <class T>
uint64_t ApplyToIntegers(Fn fn, T a, T b) {
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  switch (fn) {
    case Fn::kAdd: return x + y;
    case Fn::kSub: return x - y;
    case Fn::kMul: return x * y;
    case Fn::kDiv:
    case Fn::kFloorDiv:
    case Fn::kMod:
    case Fn::kRemainder: return Divided(fn, a, b);
    case Fn::kPow: return IntegerPower(a, b);
    case Fn::kMin: return std::min(a, b);
    case Fn::kMax: return std::max(a, b);
    case Fn::kPRelu: return a > 0 ? x : x * y;
    case Fn::kAnd: return x & y;
    case Fn::kOr: return x | y;
    case Fn::kXor: return x ^ y;
    case Fn::kShiftLeft: return y < 64 ? x << y : 0;
    case Fn::kShiftRight: return y < 64 ? a >> y : a >> 63 >> 1;
    case Fn::kAtan2: break;
  }
  Fail<Error>("integers have no {}", Binary{fn}.Details());
}

}  // namespace

double Apply(Fn fn, double a, double b) {
  switch (fn) {
    case Fn::kAdd: return a + b;
    case Fn::kSub: return a - b;
    case Fn::kMul: return a * b;
    case Fn::kDiv: return a / b;
    case Fn::kPow: return std::pow(a, b);
    case Fn::kMin: return a < b || std::isnan(a) ? a : b;
    case Fn::kMax: return a > b || std::isnan(a) ? a : b;
    case Fn::kPRelu: return a > 0 ? a : a * b;
    case Fn::kFloorDiv: return std::floor(a / b);
    case Fn::kMod: {
      const double remainder = std::fmod(a, b);
      return RoundedUp(remainder, b) ? remainder + b : std::copysign(remainder, b);
    }
    case Fn::kRemainder: return std::fmod(a, b);
    case Fn::kAtan2: return std::atan2(a, b);
    default: Fail<Error>("floats have no {}", Binary{fn}.Details());
  }
}

int64_t Apply(Fn fn, int64_t a, int64_t b) {
  return static_cast<int64_t>(ApplyToIntegers(fn, a, b));
}

uint64_t Apply(Fn fn, uint64_t a, uint64_t b) { return ApplyToIntegers(fn, a, b); }

}  // namespace proa::core
