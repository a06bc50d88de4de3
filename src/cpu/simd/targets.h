#pragma once

// Each source in this folder includes this first, and is then compiled once per cpu::Isa.

#include <hwy/detect_compiler_arch.h>

#if HWY_ARCH_X86
// Virtual machines often hide these two, and no kernel uses them.
#define HWY_DISABLE_PCLMUL_AES
#define HWY_DISABLE_F16C
#define HWY_COMPILE_ALL_ATTAINABLE
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE2))
/// The version of the constant `name` for an instruction set.
#define PROA_FOR_ISA(isa, name) \
  ((isa) >= Isa::kAvx512 ? N_AVX3::name : (isa) >= Isa::kAvx2 ? N_AVX2::name : N_SSE2::name)
#else
#define HWY_COMPILE_ONLY_STATIC
#define HWY_DISABLED_TARGETS HWY_ALL_SVE
#define PROA_FOR_ISA(isa, name) (static_cast<void>(isa), HWY_STATIC_DISPATCH(name))
#endif

/// For a lambda that works on vectors: they stay in registers only if it is inlined.
#define PROA_VECTOR_LAMBDA HWY_ATTR __attribute__((always_inline))

#define PROA_UNROLL _Pragma("GCC unroll 32")
