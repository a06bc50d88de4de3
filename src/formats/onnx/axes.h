#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "formats/onnx/site.h"
#include "ops/builder.h"

namespace proa::core::onnx {

/// A node's list of axes. Newer opsets take it as an input, so it may be known only at run time.
/// Its length, and with that every rank, must still be fixed.
class Axes {
 public:
  /// From the input at `index`, or else from the attribute "axes".
  Axes(Site& op, size_t index);

  bool empty() const { return size() == 0; }
  int64_t size() const;
  /// Replaces an empty list.
  void DefaultTo(std::vector<int64_t> axes);

  Value Squeezed(GraphBuilder& b, Value x) const;
  Value Unsqueezed(GraphBuilder& b, Value x) const;

  /// Reduces its axes to size 1. Taking them one at a time must give the same result.
  using Reduction = FunctionRef<Value(Value x, const std::vector<int64_t>& axes)>;
  Value Reduced(GraphBuilder& b, Value x, Reduction reduce) const;

  /// `all`, which has an item for each axis of a tensor, with `listed` at the axes in this list.
  Dims Placed(GraphBuilder& b, const Dims& listed, Dims all) const;

 private:
  Value PlacedAtRunTime(GraphBuilder& b, const Dims& listed, const Dims& all) const;
  /// The positions of the axes that are not in the list.
  Value Others(GraphBuilder& b, int64_t rank) const;

  std::vector<int64_t> known_;
  /// Empty if the list is known.
  Value computed_;
};

}  // namespace proa::core::onnx
