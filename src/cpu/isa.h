#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace proa::core::cpu {

/// The instruction sets that the routines in simd/ are compiled for.
enum class Isa : uint8_t {
  /// What every CPU of the architecture has: SSE2 on x86-64, and NEON on ARM64.
  kBaseline,
  kNeonDot,
  kAvx2,
  kAvx2Vnni,
  kAvx512,
  kAvx512Vnni,
};

/// Whether it is the one before it, with instructions that add products of integers to their sums.
constexpr bool HasDotProducts(Isa isa) {
  return isa == Isa::kNeonDot || isa == Isa::kAvx2Vnni || isa == Isa::kAvx512Vnni;
}

/// What a kernel may round the operands of its products to.
enum class Precision : uint8_t { kFp32, kInt16 };

/// Those that this CPU and its operating system support, the best first.
std::vector<Isa> AvailableIsas();

std::string_view NameOf(Isa isa);

/// Whether it multiplies and adds pairs of int16 faster than floats.
bool MultipliesPairsFaster(Isa isa);

/// The best one for an empty name. Throws UnsupportedError for one that is not available.
Isa ChooseIsa(std::string_view name);

}  // namespace proa::core::cpu
