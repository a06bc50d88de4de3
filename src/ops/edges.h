#pragma once

#include "graph/op.h"

// The work that a program would otherwise do just before and after a model.

namespace proa::core {

/// From a uint8 image to a float32 one: channel c is gain[c] times a pixel's byte, plus offset[c].
struct DecodePixels {
  static constexpr std::string_view kName = "DecodePixels";
  static constexpr int64_t kMaxChannels = 4;

  std::vector<float> gain = {};
  std::vector<float> offset = {};
  /// Whether the bytes are in the opposite order.
  bool reversed = false;

  int64_t channels() const { return std::ssize(gain); }
  int64_t SourceOf(int64_t channel) const { return reversed ? channels() - 1 - channel : channel; }
  float Decoded(int64_t channel, uint8_t byte) const {
    return static_cast<float>(byte * double{gain[channel]} + offset[channel]);
  }

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  void Visit(Fields& field);
};

/// (x, weights, bias): of each row of scores, the int64 position of the first largest and its
/// value. A NaN is the largest. The scores are x or, with the optional operands, a Linear of it.
struct Peak {
  static constexpr std::string_view kName = "Peak";

  /// Whether the value is that of the scores' softmax.
  bool softmax = false;

  std::vector<TensorType> Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  std::string Details() const { return softmax ? "of softmax" : ""; }
  double Flops(const Call& call) const;
  void Visit(Fields& field);
};

}  // namespace proa::core
