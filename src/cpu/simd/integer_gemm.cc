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
constexpr hn::Repartition<LeftByte, Floats> kLeftBytes;
constexpr hn::Repartition<int8_t, Floats> kSignedBytes;

HWY_INLINE Vector AddPairs(Vector sum, Vector left, const float* weights,
                           [[maybe_unused]] int column) {
  auto products = hn::WidenMulPairwiseAdd(kWords, hn::BitCast(kHalves, left),
                                          hn::BitCast(kHalves, hn::Load(kFloats, weights)));
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  // Sixteen registers hold a tile and this product only if the last weights are read anew for each
  // row. Left to itself, GCC spills sums instead, and copies each one that it adds to.
  if (kRegisters == 16 && column == kPanelVectors - 1) {
    asm("vpmaddwd %2, %1, %0"
        : "=v"(products.raw)
        : "v"(left.raw), "m"(*reinterpret_cast<const decltype(left.raw)*>(weights)));
  }
  asm("vpaddd %1, %0, %0" : "+v"(sum.raw) : "v"(products.raw));
  return sum;
#else
  return hn::BitCast(kFloats, hn::Add(hn::BitCast(kWords, sum), products));
#endif
}

/// Highway has these instructions only in targets that need more: VBMI and GFNI, which Cascade Lake
/// lacks, or bf16, which Neoverse N1 does.
template <Terms kTerms>
HWY_INLINE Vector AddDotProducts(Vector sum, Vector left, Vector right) {
#if HWY_ARCH_X86
  constexpr bool kPairs = kTerms == Terms::kPairs;
  if constexpr (HWY_TARGET == HWY_AVX3) {
    if constexpr (kPairs)
      asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(left.raw), "v"(right.raw));
    if constexpr (!kPairs)
      asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(left.raw), "v"(right.raw));
  } else {
    // The prefix asks for the encoding that needs no AVX-512.
    if constexpr (kPairs)
      asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sum.raw) : "x"(left.raw), "x"(right.raw));
    if constexpr (!kPairs)
      asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(left.raw), "x"(right.raw));
  }
#else
  static_assert(kTerms == Terms::kQuads);
  // Only the assembler is told of it, or the compiler would use ARMv8.2 elsewhere too.
  asm(
#ifndef __ARM_FEATURE_DOTPROD
      ".arch armv8.2-a+dotprod\n\t"
#endif
      "sdot %0.4s, %2.16b, %1.4b[0]"
      : "+w"(sum.raw)
      : "w"(hn::GetLane(left)), "w"(right.raw));
#endif
  return sum;
}

template <Terms kOwnTerms, bool kDots>
struct IntegerArithmetic {
  static constexpr Terms kTerms = kOwnTerms;

  static HWY_INLINE Vector Start(const PanelProduct& p, const auto& header) {
    if constexpr (kTerms == Terms::kPairs) return hn::Zero(kFloats);
    return hn::BitCast(
        kFloats, hn::Mul(hn::BitCast(kWords, header(kSumRow)), hn::Set(kWords, -p.zero_point)));
  }

  static HWY_INLINE Vector Add(Vector sum, Vector left, const float* weights, int column) {
    const Vector right = hn::Load(kFloats, weights);
    if constexpr (kDots) {
      sum = AddDotProducts<kTerms>(sum, left, right);
    } else if constexpr (kTerms == Terms::kPairs) {
      sum = AddPairs(sum, left, weights, column);
    } else {
      sum = hn::BitCast(kFloats, hn::SumOfMulQuadAccumulate(kWords, hn::BitCast(kLeftBytes, left),
                                                            hn::BitCast(kSignedBytes, right),
                                                            hn::BitCast(kWords, sum)));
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

template <Terms kTerms, bool kDots>
constexpr const PanelRoutines* kRoutines = &kPanelRoutines<IntegerArithmetic<kTerms, kDots>>;

const PanelRoutines* Choose([[maybe_unused]] Isa isa, Terms terms) {
  using enum Terms;
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  if (HasDotProducts(isa))
    return terms == kPairs ? kRoutines<kPairs, true> : kRoutines<kQuads, true>;
  // AVX's own product of bytes saturates, and widening them in the loop costs a third more.
  return terms == kPairs ? kRoutines<kPairs, false> : nullptr;
#else
  if (terms == kPairs) return kRoutines<kPairs, false>;
#if HWY_ARCH_ARM
  if (HasDotProducts(isa)) return kRoutines<kQuads, true>;
#endif
  return kRoutines<kQuads, false>;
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
