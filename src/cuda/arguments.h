#pragma once

#include <bit>
#include <cstdint>

#include "ops/edges.h"
#include "ops/layers.h"
#include "ops/padding.h"
#include "ops/recurrent.h"
#include "ops/reductions.h"
#include "ops/resampling.h"

// A kernel is the type of its one argument, which the host fills in and kernels/ computes. All
// sizes are among the arguments, so no kernel knows a shape. Offsets count elements, in an int.

namespace proa::core::cuda {

inline constexpr int kWarp = 32;
/// The threads of a block, unless a kernel has a kThreads of its own.
inline constexpr int kBlock = 256;

/// Divides numbers from 0 to INT_MAX with a multiplication, since GPUs have no integer division.
struct Divisor {
  constexpr Divisor() = default;
  constexpr Divisor(int64_t divisor)
      : value(static_cast<int>(std::max<int64_t>(divisor, 1))),
        shift(std::bit_width(static_cast<uint32_t>(value - 1))),
        multiplier((((uint64_t{1} << shift) - value) << 32) / value + 1) {}

  /// Leaves the quotient in `number`, and returns the remainder.
  constexpr int Split(int& number) const {
    const auto whole = static_cast<uint32_t>(number);
    const auto high = static_cast<uint32_t>(uint64_t{whole} * multiplier >> 32);
    number = static_cast<int>((high + whole) >> shift);
    return static_cast<int>(whole) - number * value;
  }

  int value = 1;
  uint32_t shift = 0;
  uint32_t multiplier = 1;
};

/// Where some strided operands hold each item of a row-major shape.
template <int kOperands>
struct Walk {
  constexpr int Offset(int item, int operand) const {
    int offset = 0;
    for (int axis = rank - 1; axis > 0; --axis)
      offset += sizes[axis].Split(item) * strides[operand][axis];
    return offset + item * strides[operand][0];
  }

  int rank = 1;
  Divisor sizes[kMaxRank] = {};
  int strides[kOperands][kMaxRank] = {};
};

/// Lets the blocks that differ only in blockIdx.y share one sum.
struct Shares {
  float* partials = nullptr;
  /// By blockIdx.x. They are zero between kernels.
  uint32_t* arrivals = nullptr;
};

/// Where a layer's sums go.
struct Outlet {
  float* y = nullptr;
  const float* bias = nullptr;
  const float* residual = nullptr;
  Epilogue epilogue = {};
};

/// One axis of a window that slides over an image.
struct Slide {
  constexpr int Source(int output, int tap) const { return output * stride + tap * dilation - pad; }

  int inputs = 1;
  Divisor outputs = {};
  Divisor taps = {};
  int stride = 1;
  int dilation = 1;
  int pad = 0;
};

/// One axis of a transposed convolution, where each window gives an output for each phase.
struct Spread {
  Divisor phases = {};
  int crop = 0;
  int outputs = 0;
};

/// A batch of matrix products whose left rows are the windows of an image. A plain matrix is an
/// image with a window of one pixel, and the groups of a convolution are a batch.
struct Product {
  enum Operand : uint8_t { kInput, kWeights, kOutput };

  const float* x = nullptr;
  const float* weights = nullptr;
  const float* gate = nullptr;
  Outlet outlet = {};
  int batch = 1;
  int rows = 0;
  int columns = 0;
  /// The terms of a sum: `depth` for each tap.
  int terms = 0;
  Divisor depth = {};
  Slide down = {};
  Slide across = {};
  /// From one pixel, or one row of the weights, to the next.
  int x_stride = 0;
  int weight_stride = 0;
  int y_stride = 0;
  Walk<3> items = {};
  /// For a transposed convolution, the columns of each phase. Otherwise 0.
  int phase_columns = 0;
  Spread spread_down = {};
  Spread spread_across = {};
};

/// For products too thin to tile. `lanes` threads of a block take four sums each, and the others
/// share the terms of those.
struct DirectProduct : Product {
  Divisor quads = {};
  Divisor row_count = {};
  int lanes = kBlock;
};

/// How a product's operands are rounded. Its sums are always float32.
enum class Math : uint8_t { kFp32, kTf32, kFp16 };

struct Tiling : Product {
  /// The terms that a block holds at once.
  static constexpr int kStep = 16;
  static constexpr int kThreads = 128;

  Divisor row_tiles = {};
  Divisor column_tiles = {};
  int steps_per_share = 0;
  Shares shares = {};
};

template <int kRows, int kColumns, Math kMath>
struct TiledProduct : Tiling {};

/// Completes, in place, the plain sums that a library has left in `outlet.y`.
struct Completion {
  Outlet outlet = {};
  int rows = 0;
  int columns = 0;
  Divisor quads = {};
};

struct DepthwiseWindow {
  /// The neighbouring pixels that a thread computes from one set of loads.
  static constexpr int kRun = 4;
  static constexpr int kThreads = 128;

  const float* x = nullptr;
  const float* weights = nullptr;
  Outlet outlet = {};
  int items = 0;
  int channels = 0;
  Divisor quads = {};
  Divisor runs = {};
  Slide down = {};
  Slide across = {};
};

/// For a square window, undilated, over aligned quads of channels. A size of 0 is for any other.
template <int kSize, int kStride>
struct Depthwise : DepthwiseWindow {};

struct ChainProgram {
  struct Step {
    Unary unary = {};
    Binary::Fn binary = {};
    bool is_binary = false;
    /// Whether a step other than the next reads the result.
    bool is_kept = false;
    uint8_t a = 0;
    uint8_t b = 0;
  };

  const float* inputs[Chain::kMaxInputs] = {};
  float* y = nullptr;
  int input_count = 0;
  int step_count = 0;
  int rows = 0;
  int columns = 0;
  Divisor quads = {};
  Walk<Chain::kMaxInputs> row_starts = {};
  /// A bit for each input that has one element for a whole row.
  uint32_t stretched = 0;
  Step steps[Chain::kMaxSteps] = {};
};

/// Strided copies, one for each blockIdx.y.
struct Copies {
  static constexpr int kMaxParts = 4;

  struct Part {
    const void* from = nullptr;
    void* to = nullptr;
    int unit_bytes = 0;
    int units = 0;
    Walk<2> walk = {};
  };

  Part parts[kMaxParts] = {};
};

/// Transposes each of a batch of matrices of 4-byte elements.
struct MatrixTranspose {
  const uint32_t* x = nullptr;
  uint32_t* y = nullptr;
  int rows = 0;
  int columns = 0;
  Divisor row_tiles = {};
  Divisor column_tiles = {};
};

/// Stores the bytes that it carries. Unlike a copy from the host, that can be part of a graph.
struct Literal {
  static constexpr int kMaxBytes = 2048;

  uint8_t* to = nullptr;
  int64_t count = 0;
  uint8_t bytes[kMaxBytes] = {};
};

/// From [outer, size, row] to [outer, count, row], by positions that the host has checked.
struct Lookup {
  const void* x = nullptr;
  const int* positions = nullptr;
  void* y = nullptr;
  int unit_bytes = 0;
  int units = 0;
  int size = 0;
  Divisor row = {};
  Divisor count = {};
};

struct Padding {
  const float* x = nullptr;
  const float* value = nullptr;
  float* y = nullptr;
  Pad::Mode mode = {};
  int elements = 0;
  int rank = 0;
  Divisor outputs[kMaxRank] = {};
  int inputs[kMaxRank] = {};
  int before[kMaxRank] = {};
};

struct PixelDecoding {
  const uint8_t* x = nullptr;
  float* y = nullptr;
  int elements = 0;
  Divisor channels = {};
  /// By channel of the result. The source is a distance from the element's own offset.
  int sources[DecodePixels::kMaxChannels] = {};
  float gain[DecodePixels::kMaxChannels] = {};
  float offset[DecodePixels::kMaxChannels] = {};
};

/// A thread for each quad of channels of each pixel of `y`.
struct ImagePair {
  const float* x = nullptr;
  float* y = nullptr;
  int items = 0;
  int channels = 0;
  int x_height = 0;
  int x_width = 0;
  Divisor quads = {};
  Divisor height = {};
  Divisor width = {};
};

struct Pooling : ImagePair {
  /// With its padding resolved.
  Pool pool = {};
  /// Whether the windows are AdaptivePool's cells instead.
  bool is_adaptive = false;
};

struct Resizing : ImagePair {
  float scale_down = 0;
  float scale_across = 0;
  Resize::Mode mode = {};
  Resize::Mapping mapping = {};
  bool rounded_step = false;
};

/// `x` has nine times the channels of `y`.
struct TapSpreading : ImagePair {
  /// May be null.
  const float* added = nullptr;
  Divisor factor = {};
};

/// Reduces [outer, length, inner] to [outer, inner]. A block has `lanes` quads of the result.
struct Reduction {
  const float* x = nullptr;
  /// If set, what is reduced is the squared distance from these, which are shaped as the result.
  const float* centers = nullptr;
  float* y = nullptr;
  Reduce::Fn fn = {};
  int items = 0;
  int length = 0;
  int inner = 0;
  Divisor quads = {};
  int lanes = 0;
  int length_per_share = 0;
  Shares shares = {};
};

/// Squeeze-and-excitation: the mean of each image's channels, and then some small layers. The
/// reduction has one block in x for each image, and the last to finish its share goes on alone.
struct Excitation : Reduction {
  static constexpr int kMaxLayers = 3;
  static constexpr int kMaxWidth = 256;

  struct Layer {
    const float* weights = nullptr;
    const float* bias = nullptr;
    Unary activation = {};
    int columns = 0;
    int lanes = 0;
  };

  int layer_count = 0;
  Layer layers[kMaxLayers] = {};
};

/// Lines of `length` elements that lie `step` apart, with `team` threads for each.
struct LineSet {
  const float* x = nullptr;
  int count = 0;
  int length = 0;
  Divisor step = {};
  /// A power of two up to a warp, or a whole block.
  int team = 0;
};

struct LineSoftmax : LineSet {
  float* y = nullptr;
};

struct LineNorm : LineSet {
  const float* scale = nullptr;
  const float* bias = nullptr;
  float* y = nullptr;
  float epsilon = 0;
};

struct LineExtreme : LineSet {
  int64_t* y = nullptr;
  bool largest = true;
  bool last = false;
  /// If set, it gets the element that wins, or else its share of the line's softmax.
  float* values = nullptr;
  bool softmax = false;
};

struct FusedAttention {
  static constexpr int kThreads = 128;
  /// The queries of a block, and the largest head.
  static constexpr int kQueries = 16;
  static constexpr int kMaxDepth = 128;

  /// Odd, so that the keys of a warp's threads lie in different banks.
  constexpr int key_stride() const { return depth | 1; }
  constexpr int SharedFloats() const {
    return kQueries * (depth + kWarp) + kWarp * (key_stride() + value_depth);
  }

  const float* query = nullptr;
  const float* key = nullptr;
  const float* value = nullptr;
  const float* mask = nullptr;
  float* y = nullptr;
  float scale = 1;
  int queries = 0;
  int keys = 0;
  int depth = 0;
  int value_depth = 0;
  Divisor heads = {};
  Divisor query_tiles = {};
  int mask_strides[4] = {};
};

/// A block for each sequence (x) and direction (y), which keeps its state in shared memory.
struct Recurrence {
  static constexpr int kThreads = 512;

  constexpr int SharedFloats() const { return (3 + gates) * units; }

  const float* products = nullptr;
  const float* weights = nullptr;
  const float* first_hidden = nullptr;
  const float* first_cell = nullptr;
  const float* extra = nullptr;
  /// For each sequence, its first row and its length.
  const int* spans = nullptr;
  float* hiddens = nullptr;
  float* cells = nullptr;
  float* last_hidden = nullptr;
  float* last_cell = nullptr;
  int units = 0;
  int gates = 0;
  int row_step = 0;
  /// The steps of a padded batch. Those past a sequence's length give zeros.
  int padded_steps = 0;
  int places[4] = {};
  Unary gate = {};
  Unary candidate = {};
  Unary output = {};
  float clip = 0;
  Recurrent::Cell cell = {};
  bool is_backward[2] = {};
  bool complements = false;
};

struct SequencePooling {
  struct Sequence {
    int begin;
    int end;
    float factor;
  };

  const float* x = nullptr;
  const Sequence* sequences = nullptr;
  float* y = nullptr;
  int elements = 0;
  Divisor width = {};
  float empty = 0;
  bool is_max = false;
};

template <class... Kernel>
struct KernelList {
  template <class Wanted>
    requires(std::is_same_v<Wanted, Kernel> || ...)
  static constexpr uint32_t IndexOf() {
    uint32_t index = 0;
    static_cast<void>(((!std::is_same_v<Wanted, Kernel> && ++index != 0) && ...));
    return index;
  }
};

template <Math... kMath>
using KernelsWith =
    KernelList<Literal, Copies, MatrixTranspose, Lookup, Padding, ChainProgram, PixelDecoding,
               Pooling, Resizing, TapSpreading, Reduction, Excitation, LineSoftmax, LineNorm,
               LineExtreme, FusedAttention, Recurrence, SequencePooling, Depthwise<0, 0>,
               Depthwise<3, 1>, Depthwise<3, 2>, Depthwise<5, 1>, Depthwise<5, 2>, Completion,
               DirectProduct, TiledProduct<128, 64, kMath>..., TiledProduct<64, 64, kMath>...,
               TiledProduct<128, 32, kMath>..., TiledProduct<32, 32, kMath>...>;

/// A launch names its kernel by the position here.
using AllKernels = KernelsWith<Math::kFp32, Math::kTf32, Math::kFp16>;

template <class Kernel>
inline constexpr int kThreadsOf = kBlock;
template <class Kernel>
  requires requires { Kernel::kThreads; }
inline constexpr int kThreadsOf<Kernel> = Kernel::kThreads;

}  // namespace proa::core::cuda
