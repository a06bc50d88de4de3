#pragma once

#include <mutex>

namespace proa::core {

/// Guards the few lists that the whole process shares. A fork waits for it, so no child finds it
/// held by a thread that it lacks.
std::mutex& ProcessMutex();

/// How many forks lie between this process and the one that loaded the library.
int ForkCount();

}  // namespace proa::core
