#pragma once

#include "graph/op.h"

namespace proa::core {

/// (x, value): lengthens each axis at both ends. The value has one element, and is 0 if it is
/// left out.
struct Pad {
  static constexpr std::string_view kName = "Pad";

  enum class Mode : uint8_t {
    kConstant,  ///< v v | a b c | v v
    kReflect,   ///< c b | a b c | b a
    kEdge,      ///< a a | a b c | c c
    kWrap,      ///< b c | a b c | a b
  };

  Mode mode = Mode::kConstant;
  /// One amount per axis in each, and none negative.
  Dims before;
  Dims after;

  /// The position on an axis of `size` that stands in for `position`, or -1 for the constant.
  static constexpr int64_t SourceOf(Mode mode, int64_t position, int64_t size) {
    if (position >= 0 && position < size) return position;
    switch (mode) {
      case Mode::kConstant: return -1;
      case Mode::kEdge: return std::clamp<int64_t>(position, 0, size - 1);
      case Mode::kWrap: return position - FloorDiv(position, size) * size;
      case Mode::kReflect: break;
    }
    const int64_t period = std::max<int64_t>(2 * (size - 1), 1);
    const int64_t phase = std::max(position, -position) % period;
    return std::min(phase, period - phase);
  }

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  Dims Parameters() const { return before; }
  void Visit(Fields& field);
};

}  // namespace proa::core
