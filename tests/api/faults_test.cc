// The system fails under the engine: memory, threads and the disk. The linker sends this program's
// calls of malloc, mmap and mremap through the wrappers here.

#include <gmock/gmock.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <atomic>
#include <cfenv>
#include <csignal>
#include <thread>

#include "api/compile.h"
#include "base/file.h"
#include "ops/layers.h"
#include "proa/proa.h"
#include "support/cases.h"
#include "support/samples.h"
#include "support/temporary_folder.h"

namespace {

/// The allocation that finds 0 here fails.
std::atomic<int64_t> allocations_left = -1;
std::atomic<int64_t> live_objects = 0;

bool Fails() { return allocations_left-- == 0; }

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
void* __real_malloc(size_t);
void* __real_mmap(void*, size_t, int, int, int, off_t);
void* __real_mremap(void*, size_t, size_t, int);

void* __wrap_malloc(size_t bytes) { return Fails() ? nullptr : __real_malloc(bytes); }
void* __wrap_mmap(void* address, size_t bytes, int access, int flags, int file, off_t offset) {
  return Fails() ? MAP_FAILED : __real_mmap(address, bytes, access, flags, file, offset);
}
void* __wrap_mremap(void* address, size_t old_bytes, size_t bytes, int flags) {
  return Fails() ? MAP_FAILED : __real_mremap(address, old_bytes, bytes, flags);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

// Not inlined, or GCC would pair the free with a new that it cannot see into, and warn.
[[gnu::noinline]] void* operator new(size_t bytes, const std::nothrow_t&) noexcept {
  void* memory = std::malloc(bytes);
  if (memory != nullptr) ++live_objects;
  return memory;
}
[[gnu::noinline]] void* operator new(size_t bytes) {
  if (void* memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept {
  if (memory != nullptr) --live_objects;
  std::free(memory);
}
[[gnu::noinline]] void operator delete(void* memory, size_t) noexcept { operator delete(memory); }

namespace proa::core::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

const fs::path& DataFolder() {
  static const fs::path folder = fs::path(PROA_SOURCE_DIR) / "tests/data";
  return folder;
}

/// Makes each allocation of `work` fail in turn, and then `check`s the world.
void FailEachAllocation(FunctionRef<void()> work, FunctionRef<void()> check) {
  work();
  check();
  int64_t errors = 0;
  for (int64_t failing = 0; !::testing::Test::HasFailure(); ++failing) {
    const int64_t objects = live_objects;
    allocations_left = failing;
    try {
      work();
    } catch (const LimitError&) {
      ++errors;
    }
    const bool has_failed = allocations_left.exchange(-1) < 0;
    check();
    EXPECT_EQ(live_objects - objects, 0) << "after allocation " << failing;
    if (!has_failed) break;
  }
  EXPECT_GT(errors, 0);
}

/// A network of image layers whose loops are shared among threads.
struct Sample {
  Sample() {
    Network net;
    const WindowAxis axis = {3, 1, 1, 1, 1};
    const Value x = net.b.Apply(Conv{{axis, axis}},
                                {net.Input({1, 24, 24, 4}, {1, 2}), net.Weights({3, 3, 4, 8})});
    net.Output(net.b.Apply(Softmax{}, {net.b.Apply(Linear{}, {x, net.Weights({8, 64})})}));
    inputs = Tensors({{"x0", net.inputs[0]}});
    const Engine engine = Compile({std::move(net.graph)}, Resolved({.threads = 1}));
    saved = engine.SaveToMemory();
    answer = engine.Run(inputs.Views());
  }

  Engine Load(int threads) const { return LoadFromMemory(saved, {}, {.threads = threads}); }
  void ExpectRight(const Engine& engine) const {
    EXPECT_TRUE(SameBits(engine.Run(inputs.Views())[0], answer[0]));
  }

  std::vector<std::byte> saved;
  Tensors inputs;
  Tensors answer;
};

class Faults : public InTemporaryFolder {
 protected:
  fs::path File() const { return folder_ / "engine.proa"; }

  void ExpectOnlyTheOldFile() const {
    EXPECT_TRUE(std::ranges::equal(ReadFile(File()).span(), sample_.saved));
    EXPECT_EQ(std::distance(fs::directory_iterator(folder_), {}), 1);
  }

  /// Saves a larger engine over the sample's, where no file may grow so large.
  void SaveWithoutRoom() const {
    const Engine larger = Load(DataFolder() / "saved/version1.proa");
    rlimit limit = {};
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = larger.SaveToMemory().size() / 2;
    setrlimit(RLIMIT_FSIZE, &limit);
    larger.Save(File());
  }

  Sample sample_;
};

TEST_F(Faults, AnyAllocationOfALoadMayFail) {
  for (const char* name : {"linear", "lite/meta2.nb", "lite/loop.pdmodel"}) {
    const fs::path path = DataFolder() / name;
    const Options options = {.threads = 1};
    FailEachAllocation([&] { Load(path, options); }, [] {});
  }
}

TEST_F(Faults, AnyAllocationOfALoadOfProtobufMayFail) {
  const std::pair<std::string, std::string> files[] = {
      {samples::Onnx(), ""}, {samples::ProgramDesc(), samples::Weights()}};
  const Options options = {.threads = 1};
  for (const auto& file : files) {
    const auto model = std::as_bytes(std::span(file.first));
    const auto weights = std::as_bytes(std::span(file.second));
    FailEachAllocation([&] { LoadFromMemory(model, weights, options); }, [] {});
  }
}

TEST_F(Faults, AnyAllocationForAUsersOperatorMayFail) {
  const Registration registration = RegisterOperator(
      "Idle", [](const auto&, const auto&) { return std::vector<TensorInfo>(1); },
      [](KernelCall&) {});
  Builder b;
  b.Output("y", b.Apply("Idle", {b.Input("x", DType::kFloat32, {"a size with a long name"})},
                        {{"words", "some"}, {"gain", 0.5}})[0]);
  const Options options = {.threads = 1};
  const std::vector<std::byte> saved = b.Build(options).SaveToMemory();
  FailEachAllocation([&] { LoadFromMemory(saved, {}, options).SaveToMemory(); }, [] {});
}

TEST_F(Faults, AnyAllocationOfAFirstRunMayFail) {
  const std::vector<NamedView> views = sample_.inputs.Views();
  const std::vector requests = {views, views, views, views, views};
  std::optional<Engine> engine;
  FailEachAllocation(
      [&] {
        engine = sample_.Load(2);
        engine->Run(views);
        engine->RunMany(requests);
      },
      [&] {
        if (engine) sample_.ExpectRight(*engine);
        engine.reset();
      });
}

TEST_F(Faults, AnyAllocationOfASaveMayFail) {
  const Engine engine = sample_.Load(1);
  const fs::path file = File();
  FailEachAllocation([&] { engine.Save(file); }, [&] { ExpectOnlyTheOldFile(); });
}

TEST_F(Faults, ARunGoesOnWithoutTheThreadsThatCannotStart) {
  pthread_attr_t usual;
  pthread_attr_t impossible;
  pthread_getattr_default_np(&usual);
  pthread_attr_init(&impossible);
  pthread_attr_setstacksize(&impossible, size_t{1} << 50);
  pthread_setattr_default_np(&impossible);
  EXPECT_THROW(std::jthread([] {}), std::system_error);
  sample_.ExpectRight(sample_.Load(7));
  pthread_setattr_default_np(&usual);
  pthread_attr_destroy(&usual);
  pthread_attr_destroy(&impossible);
}

TEST_F(Faults, ASaveThatFindsNoRoomLeavesTheOldFile) {
  WriteFileAtomically(File(), sample_.saved);
  rlimit usual = {};
  getrlimit(RLIMIT_FSIZE, &usual);
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  EXPECT_THAT([&] { SaveWithoutRoom(); }, ThrowsMessage<Error>(HasSubstr("engine.proa")));
  std::signal(SIGXFSZ, handler);
  setrlimit(RLIMIT_FSIZE, &usual);
  ExpectOnlyTheOldFile();
}

TEST_F(Faults, ASaveThatIsKilledHalfwayLeavesTheOldFileAndNoOther) {
  WriteFileAtomically(File(), sample_.saved);
  const auto save = [&] {
    std::signal(SIGXFSZ, [](int) { std::raise(SIGKILL); });
    SaveWithoutRoom();
  };
  EXPECT_EXIT(save(), ::testing::KilledBySignal(SIGKILL), "");
  ExpectOnlyTheOldFile();
}

TEST_F(Faults, TheHostsRoundingModeNeitherChangesAnAnswerNorIsChanged) {
  std::fesetround(FE_UPWARD);
  const Tensors answer = sample_.Load(2).Run(sample_.inputs.Views());
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_TRUE(SameBits(answer[0], sample_.answer[0]));
}

}  // namespace
}  // namespace proa::core::testing
