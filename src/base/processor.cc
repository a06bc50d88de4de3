#include "base/processor.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <string>
#include <thread>

#include "base/arithmetic.h"
#include "base/check.h"

namespace proa::core {
namespace {

#if defined(__x86_64__)
// MXCSR: flush to zero, denormals are zero, and all exceptions masked.
constexpr uint64_t kFloatMode = 0x8000 | 0x0040 | 0x1F80;
uint64_t GetFloatMode() { return __builtin_ia32_stmxcsr(); }
void SetFloatMode(uint64_t mode) { __builtin_ia32_ldmxcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
// FPCR: flush to zero.
constexpr uint64_t kFloatMode = uint64_t{1} << 24;
uint64_t GetFloatMode() {
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void SetFloatMode(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
#error "proa runs on x86-64 and ARM64"
#endif

int PhysicalCores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
    return static_cast<int>(std::thread::hardware_concurrency());
  }
  std::set<int> cores;  // Each is named by its first hardware thread.
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    std::ifstream siblings(
        Format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu));
    int first = 0;
    cores.insert(siblings >> first ? first : cpu);
  }
  return static_cast<int>(cores.size());
}

std::optional<int64_t> CoresOf(const std::filesystem::path& folder) {
  int64_t quota = 0;
  int64_t period = 0;
  // Version 2 has one file, which starts with "max" if there is no quota. Version 1 has two.
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return CeilDiv(quota, period);
}

std::optional<int64_t> BytesOf(const std::filesystem::path& folder) {
  int64_t bytes = 0;
  if (!(std::ifstream(folder / "memory.max") >> bytes))
    std::ifstream(folder / "memory.limit_in_bytes") >> bytes;
  return bytes > 0 ? std::optional(bytes) : std::nullopt;
}

/// What the cgroups of this process leave of the machine's `amount`.
int64_t WithinQuota(Resource resource, int64_t amount) {
  // A line is "id:controllers:group". Version 2 lists no controllers, and lies at the root.
  std::ifstream membership("/proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string group;
  while (std::getline(membership, id, ':') && std::getline(membership, controllers, ':') &&
         std::getline(membership, group)) {
    amount = std::min(
        amount, CgroupQuota(resource, "/sys/fs/cgroup/" + controllers, group).value_or(amount));
  }
  return amount;
}

}  // namespace

std::optional<int64_t> CgroupQuota(Resource resource, const std::filesystem::path& root,
                                   std::filesystem::path group) {
  const auto quota_of = resource == Resource::kCores ? CoresOf : BytesOf;
  std::optional<int64_t> limit;
  for (group = group.relative_path();; group = group.parent_path()) {
    if (const auto quota = quota_of(root / group)) limit = std::min(*quota, limit.value_or(*quota));
    if (group.empty()) return limit;
  }
}

int AvailableCores() {
  return std::max(static_cast<int>(WithinQuota(Resource::kCores, PhysicalCores())), 1);
}

int64_t AvailableMemory() {
  static const int64_t bytes =
      WithinQuota(Resource::kMemoryBytes, sysconf(_SC_PHYS_PAGES) * getpagesize());
  return bytes;
}

int64_t L2CacheBytes() {
  // The bounds also guard against a hypervisor that reports a cache shared by many cores.
  static const int64_t bytes =
      std::clamp<int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE), 512 << 10, 2 << 20);
  return bytes;
}

ScopedFloatMode::ScopedFloatMode() : saved_(GetFloatMode()) { SetFloatMode(kFloatMode); }

ScopedFloatMode::~ScopedFloatMode() { SetFloatMode(saved_); }

}  // namespace proa::core
