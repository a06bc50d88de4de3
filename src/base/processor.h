#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace proa::core {

/// The physical cores that this process may use, given its affinity and its cgroup's quota.
int AvailableCores();

/// The bytes of the machine's memory that this process's cgroup allows.
int64_t AvailableMemory();

enum class Resource : uint8_t { kCores, kMemoryBytes };

/// The tightest quota on the cgroup `group` under `root` and its parents.
std::optional<int64_t> CgroupQuota(Resource resource, const std::filesystem::path& root,
                                   std::filesystem::path group);

/// The size of one core's L2 cache, or a common one if the system does not tell.
int64_t L2CacheBytes();

/// Tells the core that the caller is in a spin loop.
inline void SpinPause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

/// While in scope, the thread rounds to nearest, traps nothing and flushes denormals to zero.
/// Results then do not depend on the host's mode, and the denormal weights of pruned channels do
/// not cost a hundred cycles each.
class ScopedFloatMode {
 public:
  ScopedFloatMode();
  ScopedFloatMode(const ScopedFloatMode&) = delete;
  ScopedFloatMode& operator=(const ScopedFloatMode&) = delete;
  ~ScopedFloatMode();

 private:
  uint64_t saved_;
};

}  // namespace proa::core
