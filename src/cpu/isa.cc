#include "cpu/isa.h"

#if defined(__x86_64__)
#include <cpuid.h>
#else
#include <sys/auxv.h>
#endif

#include "base/text.h"

namespace proa::core::cpu {

std::vector<Isa> AvailableIsas() {
  std::vector<Isa> isas;
#if defined(__x86_64__)
  // These builtins also check that the operating system saves the wider registers.
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
                      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw");
  // Clang's builtin does not know this one. It is asked once, since CPUID traps in a virtual
  // machine.
  static const bool avx_vnni = [] {
    unsigned features = 0;
    unsigned other = 0;
    __get_cpuid_count(7, 1, &features, &other, &other, &other);
    return (features & bit_AVXVNNI) != 0;
  }();
  if (avx2 && avx512 && __builtin_cpu_supports("avx512vnni")) isas.push_back(Isa::kAvx512Vnni);
  if (avx2 && avx512) isas.push_back(Isa::kAvx512);
  if (avx2 && avx_vnni) isas.push_back(Isa::kAvx2Vnni);
  if (avx2) isas.push_back(Isa::kAvx2);
#else
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) isas.push_back(Isa::kNeonDot);
#endif
  isas.push_back(Isa::kBaseline);
  return isas;
}

std::string_view NameOf(Isa isa) {
  if (isa == Isa::kAvx512Vnni) return "avx512-vnni";
  if (isa == Isa::kAvx512) return "avx512";
  if (isa == Isa::kAvx2Vnni) return "avx2-vnni";
  if (isa == Isa::kAvx2) return "avx2";
  if (isa == Isa::kNeonDot) return "neon-dot";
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
