#pragma once

#include "graph/op.h"

// Operators on ragged tensors, whose sequences lie back to back along the first axis. They take
// one level of the LoD as its "ends": an int64 vector of the row where each sequence ends.

namespace proa::core {

/// The rows of each sequence.
class Sequences {
 public:
  /// Throws InputError unless the ends split exactly that many rows.
  Sequences(const View& ends, int64_t rows);
  /// For ends that are the only measure of their rows.
  explicit Sequences(const View& ends)
      : Sequences(ends, ends.size() > 0 ? ends.as<int64_t>()[ends.size() - 1] : 0) {}

  int64_t size() const { return std::ssize(ends_); }
  int64_t rows() const { return ends_.empty() ? 0 : ends_.back(); }
  Range operator[](int64_t index) const { return {index > 0 ? ends_[index - 1] : 0, ends_[index]}; }

 private:
  std::span<const int64_t> ends_;
};

/// For a shape rule: requires that an operand be ends, and returns the number of sequences.
Dim SequenceCount(const Operands& in, size_t operand);

/// (ends): for each of `rows` rows, the int64 number of its sequence. Most operations that
/// rearrange sequences are this, arithmetic on row numbers, and a Gather.
struct SequenceIds {
  static constexpr std::string_view kName = "SequenceIds";

  Dim rows;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

/// (x, ends): reduces each sequence of a float32 tensor to one row.
struct SequencePool {
  static constexpr std::string_view kName = "SequencePool";

  enum class Fn : uint8_t {
    kSum,
    kMean,
    kSqrt,  ///< The sum over the square root of the length.
    kMax,
    kFirst,
    kLast,
  };

  Fn fn = Fn::kSum;
  /// What an empty sequence gives.
  float empty = 0;

  /// The rows of a sequence that count, and what their sum or maximum is multiplied by.
  Range Counted(Range rows) const;
  float Factor(int64_t length) const;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

}  // namespace proa::core
