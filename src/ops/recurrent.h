#pragma once

#include <limits>
#include <optional>

#include "graph/op.h"
#include "ops/elementwise.h"
#include "ops/sequence.h"

namespace proa::core {

/// The recurrent part of a layer with B sequences, D directions, H units and G gates. The products
/// of its input, biases included, are a Linear before it.
///
/// A batch is packed, as [L, ...] with the sequences' ends, or padded, as [T, B, ...] with optional
/// int64 lengths. Past a padded sequence's length its output is 0 and its states stand still.
///
/// Results: every hidden state [..., D * H], and the last [D, B, H]. An LSTM adds its last cell
/// state and, if asked, every one.
struct Recurrent {
  static constexpr std::string_view kName = "Recurrent";

  /// All but the first two are optional.
  enum Operand : uint8_t {
    kProducts,  ///< [..., D * G * H]
    kWeights,   ///< [D, H, G * H]
    kHidden,    ///< [D, B, H], or else zeros.
    kCell,      ///< The same.
    kLengths,   ///< [B]: ends or lengths.
    /// kGru: the bias of the candidate's recurrent product, [D, H].
    /// kLstm: the peepholes of the input, forget and output gates, [D, 3 * H].
    kExtra,
  };

  enum class Cell : uint8_t {
    kPlain,
    /// The gates are reset, update and candidate. Reset scales the candidate's recurrent product.
    kGru,
    /// The same, but reset scales the hidden state before that product.
    kGruResetFirst,
    /// The gates are input, forget, candidate and output.
    kLstm,
  };
  enum class Direction : uint8_t { kForward, kBackward, kBoth };

  Cell cell = Cell::kLstm;
  Direction direction = Direction::kForward;
  // The activations. A plain cell has only a candidate, and only an LSTM has an output.
  Unary gate = {Unary::Fn::kSigmoid};
  Unary candidate = {Unary::Fn::kTanh};
  Unary output = {Unary::Fn::kTanh};
  /// Bounds the sums that enter the gates' and the candidate's activations.
  float clip = std::numeric_limits<float>::infinity();
  /// A GRU's update gate weighs the candidate, instead of the old state. An LSTM's forget gate is
  /// one minus its input gate.
  bool complements = false;
  bool emits_cells = false;
  /// Where each of the cell's gates lies in the products and the weights. Empty means in order.
  std::vector<int64_t> order = {};

  int64_t directions() const { return direction == Direction::kBoth ? 2 : 1; }
  int64_t gates() const { return cell == Cell::kPlain ? 1 : cell == Cell::kLstm ? 4 : 3; }
  int64_t PlaceOf(int64_t index) const { return order.empty() ? index : order[index]; }
  bool IsBackward(int64_t index) const { return index == 1 || direction == Direction::kBackward; }

  std::vector<TensorType> Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  std::string Details() const;
  double Flops(const Call& call) const;
  void Visit(Fields& field);
};

/// The rows that the sequences of a Recurrent's call lie in, whether packed or padded.
class RecurrentBatch {
 public:
  /// The rows that one direction visits: `first`, and then every `stride`-th.
  struct Walk {
    int64_t first;
    int64_t stride;
    int64_t length;
  };

  /// Throws InputError for bad ends or lengths.
  explicit RecurrentBatch(const Call& call);

  /// Zeroes the results past the end of each padded sequence.
  void ClearPadding(const Call& call) const;
  int64_t size() const { return size_; }
  int64_t Length(int64_t sequence) const;
  Walk WalkOf(int64_t sequence, bool backward) const;

 private:
  std::optional<Sequences> packed_;
  View lengths_;
  int64_t steps_;
  int64_t size_;
};

/// Copies a sequence's first state in one direction, from an operand that may be left out.
void LoadState(const View& states, int64_t direction, int64_t sequence, std::span<float> to);

}  // namespace proa::core
