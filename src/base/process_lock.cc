#include "base/process_lock.h"

#include <pthread.h>

namespace proa::core {
namespace {

constinit std::mutex mutex;
/// Written only while a child has a single thread.
constinit int forks = 0;

// Registered when the library is loaded, since a fork could split a first use in two.
[[maybe_unused]] const int registration =
    pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); },
                   [] {
                     ++forks;
                     mutex.unlock();
                   });

}  // namespace

std::mutex& ProcessMutex() { return mutex; }

int ForkCount() { return forks; }

}  // namespace proa::core
