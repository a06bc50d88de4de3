#pragma once

#include <chrono>

namespace proa::core {

/// Times a stretch of code for a profile. If it is not `running`, it does not read the clock.
class Stopwatch {
 public:
  explicit Stopwatch(bool running) : start_(running ? Clock::now() : Clock::time_point()) {}

  double Seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start_;
};

}  // namespace proa::core
