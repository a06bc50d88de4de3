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

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  Dims Parameters() const { return before; }
  void Visit(Fields& field);
};

}  // namespace proa::core
