#pragma once

#include <limits>
#include <variant>

#include "graph/op.h"

namespace proa::core {

constexpr bool IsHalf(DType dtype) { return dtype == DType::kFloat16 || dtype == DType::kBFloat16; }

/// A function of one float32 or float64. The five numbers mean what its Fn says, and nothing
/// otherwise.
struct Unary {
  static constexpr std::string_view kName = "Unary";

  enum class Fn : uint8_t {
    kIdentity,
    kClamp,      ///< clamp(scale * x + offset, low, high): ReLU, clip and hard-sigmoid.
    kGate,       ///< x * clamp(scale * x + offset, low, high) + shift: hard-swish.
    kLeakyRelu,  ///< x if positive, else scale * x.
    kSigmoid,
    kSwish,  ///< x * sigmoid(scale * x).
    kTanh,
    kGelu,
    kGeluTanh,
    kErf,
    kExp,
    kLog,
    kSqrt,
    kAbs,
    kFloor,
    kCeil,
    kRound,      ///< Ties go to the even number.
    kRoundAway,  ///< Ties go away from zero.
    kTrunc,
    kSign,
    kElu,  ///< x if positive, else scale * (exp(x) - 1).
    kSoftplus,
    kExpm1,
    kLog1p,
    kSin,
    kCos,
    kTan,
    kAsin,
    kAcos,
    kAtan,
    kSinh,
    kCosh,
    kAsinh,
    kAcosh,
    kAtanh,
  };

  Fn fn = Fn::kIdentity;
  float scale = 1;
  float offset = 0;
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  float shift = 0;

  static Unary Relu() { return {.fn = Fn::kClamp, .low = 0}; }
  static Unary Clip(float low, float high) { return {.fn = Fn::kClamp, .low = low, .high = high}; }
  static Unary HardSigmoid(float slope, float offset) { return {Fn::kClamp, slope, offset, 0, 1}; }
  static Unary HardSwish() { return {Fn::kGate, 1.0F / 6, 0.5F, 0, 1}; }

  double operator()(double x) const;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  std::string Details() const;
  void Visit(Fields& field);
};

/// A function of two tensors of one dtype, which broadcast. Integers wrap around, and dividing one
/// by zero is an InputError.
struct Binary {
  static constexpr std::string_view kName = "Binary";

  enum class Fn : uint8_t {
    kAdd,
    kSub,
    kMul,
    kDiv,  ///< Integers round towards zero.
    kPow,
    kMin,
    kMax,
    kPRelu,  ///< a if positive, else a * b.
    kFloorDiv,
    kMod,        ///< What kFloorDiv leaves, which has the sign of b.
    kRemainder,  ///< What rounding towards zero leaves, which has the sign of a.
    kAtan2,
    // The rest work on the bits of integers, and on booleans.
    kAnd,
    kOr,
    kXor,
    kShiftLeft,
    kShiftRight,
  };

  Fn fn = Fn::kAdd;

  bool IsCommutative() const;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  std::string Details() const;
  void Visit(Fields& field);
};

/// Compares two tensors of one dtype, which broadcast, and gives booleans.
struct Compare {
  static constexpr std::string_view kName = "Compare";

  enum class Fn : uint8_t { kEqual, kNotEqual, kLess, kLessOrEqual, kGreater, kGreaterOrEqual };

  Fn fn = Fn::kEqual;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  std::string Details() const;
  void Visit(Fields& field);
};

/// (condition, a, b): `a` where the boolean condition holds, else `b`. All three broadcast.
struct Where {
  static constexpr std::string_view kName = "Where";

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
};

/// Converts as ConvertElements does.
struct Cast {
  static constexpr std::string_view kName = "Cast";

  DType to = DType::kFloat32;
  /// Set where a 16-bit float was computed in float32. Its readers may skip the rounding.
  bool optional = false;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

/// Reads each element's bits as another dtype of the same size.
struct BitCast {
  static constexpr std::string_view kName = "BitCast";

  DType to = DType::kFloat32;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

/// Several float32 Unary and Binary operators in one pass over their broadcast inputs.
struct Chain {
  static constexpr std::string_view kName = "Chain";
  static constexpr size_t kMaxInputs = 8;
  static constexpr size_t kMaxSteps = 16;

  /// Operands are numbered with the inputs first, and then each step's result in turn.
  struct Step {
    std::variant<Unary, Binary> op;
    size_t a = 0;
    size_t b = 0;

    void Visit(Fields& field);
  };

  /// The last one gives the output.
  std::vector<Step> steps;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  std::string Details() const;
  void Visit(Fields& field);
};

}  // namespace proa::core
