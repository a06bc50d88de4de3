#pragma once

#include <cstdint>
#include <functional>

// One block of a CUDA launch on the host. Its threads are fibers, which run until they must wait.

namespace proa::emulator {

struct Index {
  uint32_t x = 0;
  uint32_t y = 0;
};

// As CUDA names them.
inline Index threadIdx;
inline Index blockIdx;
inline Index blockDim;
inline Index gridDim;

inline constexpr uint32_t kMaxThreads = 512;

/// Runs blockDim.x threads. They take their turns in either order, so that a missing barrier shows.
void RunBlock(const std::function<void()>& thread, bool backwards);

void AwaitBlock();
void AwaitWarp();

}  // namespace proa::emulator
