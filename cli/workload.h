#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "proa/engine.h"

namespace proa::cli {

/// Both ends are included.
struct SizeRange {
  int64_t low;
  int64_t high;
};

/// One `--shape [NAME=]SIZES`. The name is empty if it was left out.
struct ShapeRequest {
  std::string input;
  std::vector<SizeRange> sizes;
};

/// Both throw UsageError.
ShapeRequest ParseShapeRequest(const std::string& argument);
SizeRange ParseSequences(const std::string& argument);

/// The inputs of a benchmark. Axes that the model names alike get the same size in each draw, so a
/// request for one input also settles the others that share its names.
class Workload {
 public:
  /// The `given` tensors are used as they are, and the other inputs are generated. A
  /// ragged one has its rows shared evenly among some number of `sequences`.
  Workload(std::span<const TensorInfo> inputs, std::vector<ShapeRequest> requests,
           SizeRange sequences, Tensors given, uint64_t seed);

  /// Inputs of newly drawn shapes, valid until the next draw.
  std::vector<NamedView> Draw();

 private:
  struct Generated {
    std::string name;
    /// Indices into `ranges_`.
    std::vector<size_t> axes;
    /// Enough for the largest shape, so that a draw writes nothing and leaves the caches alone.
    Tensor values;
    Lod lod;
  };

  std::vector<size_t> Constrain(const TensorInfo& input, std::span<const SizeRange> sizes);
  std::vector<size_t> DeclaredAxes(const TensorInfo& input);
  size_t AddRange(SizeRange range);

  Tensors given_;
  SizeRange sequences_;
  std::mt19937_64 random_;
  /// The sizes that are drawn independently.
  std::vector<SizeRange> ranges_;
  std::map<std::string, size_t> range_of_name_;
  std::vector<Generated> generated_;
};

}  // namespace proa::cli
