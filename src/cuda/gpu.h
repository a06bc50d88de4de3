#pragma once

#include <memory>

#include "cuda/table.h"
#include "tensor/device.h"

namespace proa::core::cuda {

/// One of NVIDIA's GPUs, as libproa_cuda reaches it.
class Gpu final : public Device {
 public:
  /// Opens the library that PROA_CUDA_LIBRARY names, or else the one beside libproa. Throws an
  /// UnsupportedError that says whether the library, the driver or the GPU is missing.
  explicit Gpu(int number);

  int number() const override { return number_; }
  const ProaCudaProperties& properties() const { return properties_; }
  ProaCudaProperties& properties() { return properties_; }

  std::shared_ptr<void> Allocate(size_t bytes) const override;
  std::shared_ptr<void> AllocatePinned(size_t bytes) const override;
  void CheckAddress(const void* address) const override;
  void Copy(void* to, const void* from, size_t bytes) const override;
  void Drain() const override;
  std::unique_ptr<Queue> NewQueue(Workers& workers) const override;
  void Order(void* earlier_stream, void* later_stream) const;

  /// Throws UnsupportedError in a child of the process that first used CUDA.
  const ProaCuda& table() const;
  /// There, nothing may be freed either.
  static bool IsInForkedChild();
  /// Throws Error for a message from the table.
  static void Check(const char* message);

 private:
  int number_;
  const ProaCuda* table_ = nullptr;
  ProaCudaProperties properties_ = {};
};

}  // namespace proa::core::cuda
