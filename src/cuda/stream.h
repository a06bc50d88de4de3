#pragma once

#include <cstring>
#include <vector>

#include "cuda/arguments.h"
#include "cuda/gpu.h"

namespace proa::core::cuda {

/// Records a run's launches, and hands them to the GPU in batches that become CUDA graphs.
class Stream final : public Queue {
 public:
  /// The most blocks in x of a launch whose blocks share sums.
  static constexpr int64_t kMaxSharedSums = 4096;

  struct Grid {
    int64_t x;
    int64_t y = 1;
    int64_t shared_floats = 0;
  };

  Stream(const Gpu& gpu, Workers& workers);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() override;

  const Gpu& device() const override { return *gpu_; }
  int64_t multiprocessors() const { return gpu_->properties().multiprocessors; }

  void Begin(std::optional<void*> stream) override;
  void End() override;
  void Abandon() noexcept override;
  void Upload(void* to, const void* from, size_t bytes) override;
  void Copy(void* to, const void* from, size_t bytes) override;
  void CopyStrided(const void* from, const PerAxis& strides, const View& to) override;
  void* Submit() override;
  void Finish() override;

  template <class Kernel>
  void Launch(const Kernel& kernel, Grid grid) {
    Record(AllKernels::IndexOf<Kernel>(), kThreadsOf<Kernel>, grid,
           std::as_bytes(std::span(&kernel, 1)));
  }
  /// With at least that many threads.
  template <class Kernel>
  void LaunchItems(const Kernel& kernel, int64_t items, int64_t parts = 1) {
    Launch(kernel, {CeilDiv(items, kThreadsOf<Kernel>), parts});
  }

  /// Memory that carries results from one launch of a kernel to its next.
  float* Intermediate(int64_t floats) {
    return reinterpret_cast<float*>(
        intermediate_.Reserve(*this, *workers_, floats * sizeof(float)));
  }

  // Each of these two serves the next launch alone.
  /// For a grid whose blocks each have that many floats to share.
  Shares SharesFor(Grid grid, int64_t floats);
  /// An array on the device, of what `element` gives for each index.
  template <class T>
  const T* Table(int64_t count, const auto& element) {
    auto* staged = reinterpret_cast<T*>(workers_->SharedScratch(count * sizeof(T) / sizeof(float)));
    for (int64_t i = 0; i < count; ++i) staged[i] = element(i);
    void* table = scratch_.Reserve(*this, *workers_, count * sizeof(T));
    Upload(table, staged, count * sizeof(T));
    return static_cast<const T*>(table);
  }

  /// False if the library has left the work to the caller.
  bool Multiply(const ProaCudaProduct& product);
  bool Convolve(const ProaCudaConvolution& convolution);

 private:
  void Record(uint32_t kernel, uint32_t threads, Grid grid, std::span<const std::byte> argument);

  const Gpu* gpu_;
  const ProaCuda* table_;
  Workers* workers_;
  std::shared_ptr<void> arrivals_;
  ProaCudaQueue* queue_ = nullptr;
  void* stream_ = nullptr;
  /// The batch so far, and the place of its first launch.
  std::vector<ProaCudaLaunch> launches_;
  std::vector<std::byte> arguments_;
  size_t first_place_ = 0;
  DeviceBuffer scratch_;
  DeviceBuffer intermediate_;
  /// Pinned memory that uploads pass through. Its first bytes may still be on their way.
  std::shared_ptr<void> staging_;
  size_t staged_ = 0;
};

}  // namespace proa::core::cuda
