#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "base/workers.h"
#include "graph/dim.h"

namespace proa::core {

/// Straight-line code that evaluates symbolic sizes into an array of registers, each formula once.
/// Register i holds symbol i.
class SizeProgram {
 public:
  using Register = uint32_t;

  explicit SizeProgram(size_t symbols) : initial_(symbols) {}

  /// Appends whatever instructions `dim` still needs.
  Register Compile(const Dim& dim);
  /// Stops reusing the results of the instructions from `first` on, which a run may have skipped.
  void ForgetSince(int64_t first);

  int64_t instructions() const { return std::ssize(instructions_); }
  /// The registers before a first run, with the constants in place.
  const std::vector<int64_t>& initial_registers() const { return initial_; }

  /// Throws LimitError on overflow.
  void Run(Range instructions, std::span<int64_t> registers) const;

 private:
  struct Instruction {
    enum class Kind : uint8_t { kAdd, kMultiply, kAtom };

    Kind kind;
    Atom::Kind atom;
    Register a;
    Register b;
    Register result = 0;
  };

  Register Emit(Instruction instruction);
  Register CompileNew(const Dim& dim);

  std::vector<Instruction> instructions_;
  std::vector<int64_t> initial_;
  std::unordered_map<Dim, Register, DimHash> compiled_;
};

}  // namespace proa::core
