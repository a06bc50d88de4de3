#include "cpu/simd/bytes.h"

#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/bytes.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace proa::core::cpu::HWY_NAMESPACE {
namespace {

constexpr hn::RebindToSigned<Floats> kWords;
constexpr hn::Repartition<int16_t, Floats> kHalves;
constexpr hn::Repartition<uint8_t, Floats> kBytes;
constexpr hn::Rebind<uint8_t, Floats> kBytePerWord;
constexpr hn::Rebind<uint8_t, decltype(kHalves)> kBytePerHalf;

template <bool kDivides, bool kTiesAway>
void QuantizeAs(const ByteQuantizer& quantizer, const float* x, uint8_t* y, int64_t count) {
  const int32_t zero_point = ZeroPointOf(quantizer.zero_point);
  const Vector factor = Splat(quantizer.factor);
  const Vector low = Splat(static_cast<float>(-zero_point));
  const Vector high = Splat(static_cast<float>(quantizer.rule.highest - zero_point));
  const auto levels = [&](Vector v) PROA_VECTOR_LAMBDA {
    v = kDivides ? hn::Div(v, factor) : hn::Mul(v, factor);
    v = hn::Min(hn::IfThenElse(hn::Gt(v, low), v, low), high);
    // With a whole half, the float just below 0.5 would be carried up to 1.
    const auto whole =
        kTiesAway
            ? hn::ConvertInRangeTo(kWords, hn::Add(v, hn::CopySignToAbs(Splat(0x1.fffffep-2F), v)))
            : NearestWords(v, Splat(1));
    return hn::Add(whole, hn::Set(kWords, zero_point));
  };
  const auto two_vectors = [&](int64_t i) PROA_VECTOR_LAMBDA {
    return hn::OrderedDemote2To(kHalves, levels(Whole{}.Load(x + i)),
                                levels(Whole{}.Load(x + i + kLanes)));
  };
  int64_t i = 0;
  for (; i + 4 * kLanes <= count; i += 4 * kLanes)
    hn::StoreU(hn::OrderedDemote2To(kBytes, two_vectors(i), two_vectors(i + 2 * kLanes)), kBytes,
               y + i);
  for (; i + kLanes <= count; i += kLanes)
    hn::StoreU(hn::DemoteTo(kBytePerWord, levels(Whole{}.Load(x + i))), kBytePerWord, y + i);
  if (i == count) return;
  const Partial rest = {static_cast<size_t>(count - i)};
  hn::StoreN(hn::DemoteTo(kBytePerWord, levels(rest.Load(x + i))), kBytePerWord, y + i, rest.lanes);
}

void QuantizeAll(const ByteQuantizer& quantizer, const float* x, uint8_t* y, int64_t count) {
  const bool away = quantizer.rule.ties_away;
  if (quantizer.rule.divides) {
    (away ? QuantizeAs<true, true> : QuantizeAs<true, false>)(quantizer, x, y, count);
  } else {
    (away ? QuantizeAs<false, true> : QuantizeAs<false, false>)(quantizer, x, y, count);
  }
}

void DequantizeAll(const uint8_t* x, float step, float zero_point, float* y, int64_t count) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const Vector levels =
        hn::ConvertTo(kFloats, hn::PromoteTo(kWords, hn::LoadU(kBytePerWord, x + i)));
    Whole{}.Store(hn::Mul(hn::Sub(levels, Splat(zero_point)), Splat(step)), y + i);
  }
  for (; i < count; ++i) y[i] = (static_cast<float>(x[i]) - zero_point) * step;
}

void Center(const uint8_t* x, int32_t zero_point, int16_t* y, int64_t count) {
  const auto center = [&](int64_t i) PROA_VECTOR_LAMBDA {
    hn::StoreU(hn::Sub(hn::PromoteTo(kHalves, hn::LoadU(kBytePerHalf, x + i)),
                       hn::Set(kHalves, static_cast<int16_t>(zero_point))),
               kHalves, y + i);
  };
  if (count < 2 * kLanes) {
    for (int64_t i = 0; i < count; ++i) y[i] = static_cast<int16_t>(x[i] - zero_point);
    return;
  }
  for (int64_t i = 0; i + 2 * kLanes < count; i += 2 * kLanes) center(i);
  center(count - 2 * kLanes);
}

void Scale(float* sums, float step, const float* steps, const float* bias, int64_t channels,
           int64_t count) {
  for (; count > 0; --count, sums += channels) {
    ForVectors(channels, [&](int64_t i, auto access) PROA_VECTOR_LAMBDA {
      const Vector scaled =
          hn::Mul(hn::Mul(access.Load(sums + i), Splat(step)), access.Load(steps + i));
      access.Store(hn::Add(scaled, access.Load(bias + i)), sums + i);
    });
  }
}

constexpr ByteRoutines kRoutines = {QuantizeAll, DequantizeAll, Center, Scale};

}  // namespace
}  // namespace proa::core::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
const proa::core::cpu::ByteRoutines& proa::core::cpu::BytesFor(Isa isa) {
  return PROA_FOR_ISA(isa, kRoutines);
}
#endif
