// The checked longjmp refuses to move between stacks.
#undef _FORTIFY_SOURCE

#include "block.h"

#include <ucontext.h>

#include <array>
#include <csetjmp>
#include <memory>

namespace proa::emulator {
namespace {

constexpr uint32_t kWarp = 32;

struct Fiber {
  std::jmp_buf resume;
  std::unique_ptr<std::byte[]> stack;
  bool is_done;
};

/// A thread that has ended no longer counts, as on a GPU.
struct Barrier {
  uint32_t members = 0;
  uint32_t arrived = 0;
  uint32_t generation = 0;
};

std::jmp_buf scheduler;
std::array<Fiber, kMaxThreads> fibers;
Barrier block;
std::array<Barrier, kMaxThreads / kWarp> warps;
const std::function<void()>* body;

// swapcontext would make a system call at each switch.
[[gnu::noinline]] void Switch(std::jmp_buf from, std::jmp_buf to) {
  if (_setjmp(from) == 0) _longjmp(to, 1);
}

void Yield() { Switch(fibers[threadIdx.x].resume, scheduler); }

void Serve() {
  while (true) {
    Yield();
    (*body)();
    fibers[threadIdx.x].is_done = true;
    --block.members;
    --warps[threadIdx.x / kWarp].members;
  }
}

void Start(Fiber& fiber) {
  constexpr size_t kStackBytes = 64 << 10;
  fiber.stack = std::make_unique<std::byte[]>(kStackBytes);
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = fiber.stack.get(), .ss_size = kStackBytes};
  makecontext(&context, Serve, 0);
  if (_setjmp(scheduler) == 0) setcontext(&context);
}

void Await(Barrier& barrier) {
  const uint32_t own = barrier.generation;
  for (++barrier.arrived; barrier.generation == own && barrier.arrived < barrier.members;) Yield();
  if (barrier.generation == own) barrier = {barrier.members, 0, own + 1};
}

}  // namespace

void RunBlock(const std::function<void()>& thread, bool backwards) {
  body = &thread;
  block = {blockDim.x};
  warps.fill({kWarp});
  for (threadIdx.x = 0; threadIdx.x < blockDim.x; ++threadIdx.x) {
    if (!fibers[threadIdx.x].stack) Start(fibers[threadIdx.x]);
    fibers[threadIdx.x].is_done = false;
  }
  while (block.members > 0) {
    for (uint32_t i = 0; i < blockDim.x; ++i) {
      threadIdx.x = backwards ? blockDim.x - 1 - i : i;
      if (!fibers[threadIdx.x].is_done) Switch(scheduler, fibers[threadIdx.x].resume);
    }
  }
}

void AwaitBlock() { Await(block); }
void AwaitWarp() { Await(warps[threadIdx.x / kWarp]); }

}  // namespace proa::emulator
