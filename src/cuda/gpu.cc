#include "cuda/gpu.h"

#include <unistd.h>

#include <atomic>
#include <cstdlib>

#include "base/library.h"
#include "cuda/stream.h"

namespace proa::core::cuda {
namespace {

/// The process that first reached a GPU, or 0.
std::atomic<pid_t> first_user = 0;

const ProaCuda& OpenLibrary() {
  const char* chosen = std::getenv("PROA_CUDA_LIBRARY");  // NOLINT(concurrency-mt-unsafe)
  const std::filesystem::path path = chosen != nullptr ? chosen : OwnFolder() / "libproa_cuda.so";
  Require<UnsupportedError>(std::filesystem::exists(path),
                            "the CUDA back end is not installed: there is no {}, which is built "
                            "where nvcc and cuDNN's headers are found",
                            path.string());
  const ProaCuda& table =
      *reinterpret_cast<decltype(&proa_cuda)>(LibrarySymbol(path, "proa_cuda"))();
  Require<UnsupportedError>(table.version == kProaCudaVersion,
                            "{} has version {} of the CUDA interface, and this proa has version {}",
                            path.string(), table.version, kProaCudaVersion);
  return table;
}

}  // namespace

Gpu::Gpu(int number) : number_(number) {
  try {
    table_ = &OpenLibrary();
    if (const char* missing = table().describe(number, &properties_))
      throw UnsupportedError(missing);
  } catch (const Error& error) {
    Fail<UnsupportedError>("device 'cuda:{}' is not available: {}", number, error.what());
  }
  first_user = getpid();
}

bool Gpu::IsInForkedChild() { return first_user != 0 && first_user != getpid(); }

const ProaCuda& Gpu::table() const {
  Require<UnsupportedError>(!IsInForkedChild(),
                            "CUDA cannot be used after a fork of a process that has used it; "
                            "spawn the child, or load the model only after the fork");
  return *table_;
}

void Gpu::Check(const char* message) {
  if (message != nullptr) Fail<Error>("CUDA: {}", message);
}

std::shared_ptr<void> Gpu::Allocate(size_t bytes) const {
  void* memory = nullptr;
  Check(table().allocate(number_, std::max<size_t>(bytes, 1), &memory));
  Require<LimitError>(memory != nullptr, "GPU {} has no room for {} MiB", number_, bytes >> 20);
  return {memory, [table = table_, number = number_](void* own) {
            if (!IsInForkedChild()) table->free(number, own);
          }};
}

// Unlike the driver's own pinned memory, these pages are private: a forked child keeps its copy.
std::shared_ptr<void> Gpu::AllocatePinned(size_t bytes) const {
  auto pages = std::make_shared<PageBuffer>();
  void* memory = pages->Reserve(bytes);
  Check(table().pin(number_, memory, pages->capacity()));
  return {memory, [table = table_, number = number_, pages](void* own) {
            if (!IsInForkedChild()) table->unpin(number, own);
          }};
}

void Gpu::CheckAddress(const void* address) const {
  if (const char* message = table().check_address(number_, address)) throw InputError(message);
}

void Gpu::Copy(void* to, const void* from, size_t bytes) const {
  if (bytes > 0) Check(table().copy_now(number_, to, from, bytes));
}

void Gpu::Drain() const { Check(table().drain(number_)); }

void Gpu::Order(void* earlier_stream, void* later_stream) const {
  Check(table().order(number_, earlier_stream, later_stream));
}

std::unique_ptr<Queue> Gpu::NewQueue(Workers& workers) const {
  return std::make_unique<Stream>(*this, workers);
}

}  // namespace proa::core::cuda
