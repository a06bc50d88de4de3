// Stands in for libproa_cuda, and runs the same kernels on the host.
//
// It is as strict as a GPU, or more so. The host cannot touch its memory, each allocation starts as
// NaNs and ends at a guard page, and work is put off until something waits for it.

#include "cuda/table.h"

#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <mutex>

#include "cuda/kernels/all.h"

namespace proa::core::cuda {
namespace {

struct Mapping {
  void* start;
  size_t bytes;
};

std::mutex mutex;
/// By the end of the allocation.
std::map<const void*, Mapping> mappings;
std::vector<std::function<void()>> work;

void Protect(int protection) {
  for (const auto& [end, mapping] : mappings) mprotect(mapping.start, mapping.bytes, protection);
}

const char* Defer(std::function<void()> task) {
  const std::scoped_lock lock(mutex);
  work.push_back(std::move(task));
  return nullptr;
}

const char* CatchUp() {
  const std::scoped_lock lock(mutex);
  if (work.empty()) return nullptr;
  Protect(PROT_READ | PROT_WRITE);
  for (const auto& task : work) task();
  work.clear();
  Protect(PROT_NONE);
  return nullptr;
}

const char* Allocate(int, size_t bytes, void** memory) {
  constexpr size_t kInstalled = 1 << 30;
  if (bytes > kInstalled) return *memory = nullptr, nullptr;
  const int64_t used = RoundUp(static_cast<int64_t>(bytes), 16);
  const int64_t mapped = RoundUp(used, getpagesize());
  auto* start = static_cast<std::byte*>(mmap(
      nullptr, mapped + getpagesize(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::memset(start, 0xff, mapped);
  mprotect(start, mapped + getpagesize(), PROT_NONE);
  *memory = start + mapped - used;
  const std::scoped_lock lock(mutex);
  mappings[start + mapped] = {start, static_cast<size_t>(mapped)};
  return nullptr;
}

const char* Free(int, void* memory) {
  CatchUp();
  const std::scoped_lock lock(mutex);
  const Mapping mapping = mappings.extract(mappings.upper_bound(memory)).mapped();
  munmap(mapping.start, mapping.bytes + getpagesize());
  return nullptr;
}

const char* CheckAddress(int, const void* address) {
  const std::scoped_lock lock(mutex);
  const auto found = mappings.upper_bound(address);
  return found != mappings.end() && found->second.start <= address
             ? nullptr
             : "its address is not in the memory of GPU 0";
}

template <class Kernel>
void Run(const ProaCudaLaunch& launch, const std::byte* argument) {
  static_assert(sizeof(Kernel) <= 4096 && kThreadsOf<Kernel> <= emulator::kMaxThreads);
  Kernel kernel;
  std::memcpy(&kernel, argument, sizeof(kernel));
  gridDim = {launch.blocks_x, launch.blocks_y};
  blockDim = {launch.threads, 1};
  const std::function<void()> thread = [&] { Compute(kernel); };
  for (blockIdx.y = 0; blockIdx.y < gridDim.y; ++blockIdx.y) {
    for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x) {
      std::vector<Quad> shared(CeilDiv(launch.shared_bytes, sizeof(Quad)), Splat(NAN));
      dynamic_shared_memory = reinterpret_cast<float*>(shared.data());
      emulator::RunBlock(thread, blockIdx.x % 2 == 1);
    }
  }
}

template <class... Kernel>
const char* Launch(KernelList<Kernel...>, const ProaCudaBatch& batch) {
  static constexpr std::array kRuns = {Run<Kernel>...};
  for (const ProaCudaLaunch& launch : std::span(batch.launches, batch.count)) {
    if (launch.blocks_x == 0 || launch.blocks_x > INT32_MAX || launch.blocks_y == 0 ||
        launch.blocks_y > 65535 || launch.shared_bytes > 48 << 10) {
      return "invalid configuration argument";
    }
    const std::byte* start = batch.arguments + launch.offset;
    Defer([launch, argument = std::vector(start, start + launch.size)] {
      kRuns.at(launch.kernel)(launch, argument.data());
    });
  }
  return nullptr;
}

constexpr auto kIgnore = [](auto...) -> const char* { return nullptr; };
constexpr auto kCatchUp = [](auto...) { return CatchUp(); };
constexpr auto kCopy = [](auto, void* to, const void* from, size_t bytes) {
  return Defer([=] { std::memcpy(to, from, bytes); });
};

constexpr ProaCuda kTable = {
    .version = kProaCudaVersion,
    .describe = [](int device, ProaCudaProperties* properties) -> const char* {
      *properties = {.capability = 90, .multiprocessors = 4};
      return device == 0 ? nullptr : "the emulator is GPU 0";
    },
    .allocate = Allocate,
    .free = Free,
    .pin = kIgnore,
    .unpin = kCatchUp,
    .check_address = CheckAddress,
    .copy_now =
        [](int device, void* to, const void* from, size_t bytes) {
          kCopy(device, to, from, bytes);
          return CatchUp();
        },
    .drain = kCatchUp,
    .order = kIgnore,
    .create_queue = kIgnore,
    .destroy_queue = [](ProaCudaQueue*) { CatchUp(); },
    .begin = kIgnore,
    .end = kIgnore,
    .wait = kCatchUp,
    .launch = [](ProaCudaQueue*,
                 const ProaCudaBatch* batch) { return Launch(AllKernels(), *batch); },
    .copy = kCopy,
    .multiply = kIgnore,
    .convolve = kIgnore,
};

}  // namespace
}  // namespace proa::core::cuda

const ProaCuda* proa_cuda() { return &proa::core::cuda::kTable; }
