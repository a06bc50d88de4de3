// Products of integers. Their sums are exact, so every instruction set gives the same.

#include "cpu/simd/gemm.h"

#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/integer_gemm.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace proa::core::cpu::HWY_NAMESPACE {
namespace {

constexpr hn::RebindToSigned<Floats> kWords;
constexpr hn::Repartition<int16_t, Floats> kHalves;
constexpr hn::Repartition<uint8_t, Floats> kUnsignedBytes;
constexpr hn::Repartition<int8_t, Floats> kSignedBytes;

template <Terms kOwnTerms, bool kVnni>
struct IntegerArithmetic {
  static constexpr Terms kTerms = kOwnTerms;
  static constexpr int kScratchRegisters = kVnni ? 0 : 1;

  static HWY_INLINE Vector Start(const PanelProduct& p, const auto& header) {
    if constexpr (kTerms == Terms::kPairs) return hn::Zero(kFloats);
    return hn::BitCast(
        kFloats, hn::Mul(hn::BitCast(kWords, header(kSumRow)), hn::Set(kWords, -p.zero_point)));
  }

  static HWY_INLINE Vector Add(Vector sum, Vector left, Vector right) {
    // Highway has these two only together with VBMI and GFNI, which Cascade Lake lacks.
    if constexpr (kVnni && kTerms == Terms::kPairs) {
      asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(left.raw), "v"(right.raw));
    } else if constexpr (kVnni) {
      asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(left.raw), "v"(right.raw));
    } else if constexpr (kTerms == Terms::kPairs) {
      const auto products =
          hn::WidenMulPairwiseAdd(kWords, hn::BitCast(kHalves, left), hn::BitCast(kHalves, right));
      sum = hn::BitCast(kFloats, hn::Add(hn::BitCast(kWords, sum), products));
#if HWY_ARCH_X86
      // Or GCC would copy each sum to another register and back.
      asm("" : "+v"(sum.raw));
#endif
    } else {
      sum = hn::BitCast(kFloats, hn::SumOfMulQuadAccumulate(
                                     kWords, hn::BitCast(kUnsignedBytes, left),
                                     hn::BitCast(kSignedBytes, right), hn::BitCast(kWords, sum)));
    }
    return sum;
  }

  /// With no fused multiply-add, which would round differently on some instruction sets.
  static HWY_INLINE Vector Finish(Vector sum, const PanelProduct& p, int64_t row,
                                  const auto& header) {
    const Vector whole = hn::ConvertTo(kFloats, hn::BitCast(kWords, sum));
    return hn::Add(hn::Mul(hn::Mul(whole, Splat(p.steps[row])), header(kStepRow)),
                   header(kBiasRow));
  }
};

const PanelRoutines* Choose([[maybe_unused]] Isa isa, Terms terms) {
#if HWY_TARGET == HWY_AVX3
  if (isa == Isa::kAvx512Vnni) {
    return terms == Terms::kPairs ? &kPanelRoutines<IntegerArithmetic<Terms::kPairs, true>>
                                  : &kPanelRoutines<IntegerArithmetic<Terms::kQuads, true>>;
  }
#endif
  if (terms == Terms::kPairs) return &kPanelRoutines<IntegerArithmetic<Terms::kPairs, false>>;
  // AVX's own product of bytes saturates, and widening them in the loop costs a third more.
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  return nullptr;
#else
  return &kPanelRoutines<IntegerArithmetic<Terms::kQuads, false>>;
#endif
}

}  // namespace
}  // namespace proa::core::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
const proa::core::cpu::PanelRoutines* proa::core::cpu::IntegerGemmFor(Isa isa, Terms terms) {
  return PROA_FOR_ISA(isa, Choose)(isa, terms);
}
#endif
