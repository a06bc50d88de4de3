#include "cpu/isa.h"

#include "base/text.h"

namespace proa::core::cpu {

std::vector<Isa> AvailableIsas() {
#if defined(__x86_64__)
  // These builtins also check that the operating system saves the wider registers.
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
                      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw");
  if (avx2 && avx512 && __builtin_cpu_supports("avx512vnni"))
    return {Isa::kAvx512Vnni, Isa::kAvx512, Isa::kAvx2, Isa::kBaseline};
  if (avx2 && avx512) return {Isa::kAvx512, Isa::kAvx2, Isa::kBaseline};
  if (avx2) return {Isa::kAvx2, Isa::kBaseline};
#endif
  return {Isa::kBaseline};
}

std::string_view NameOf(Isa isa) {
  if (isa == Isa::kAvx512Vnni) return "avx512-vnni";
  if (isa == Isa::kAvx512) return "avx512";
  if (isa == Isa::kAvx2) return "avx2";
#if defined(__aarch64__)
  return "neon";
#else
  return "baseline";
#endif
}

// Without VNNI, a pair takes two instructions. AVX-512 has only the two ports for them that serve
// two multiply-adds as well, and NEON has no such product at all.
bool MultipliesPairsFaster([[maybe_unused]] Isa isa) {
#if defined(__x86_64__)
  return isa != Isa::kAvx512;
#else
  return false;
#endif
}

Isa ChooseIsa(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Isa isa : AvailableIsas()) {
    if (name.empty() || name == NameOf(isa)) return isa;
    names.push_back(NameOf(isa));
  }
  Fail<UnsupportedError>("instruction set '{}' is not available; this CPU has {}", name,
                         Join(names));
}

}  // namespace proa::core::cpu
