#include "ops/compose_layers.h"

#include "ops/compose_indexing.h"
#include "ops/compose_pixels.h"
#include "ops/layers.h"
#include "ops/resampling.h"
#include "ops/sampling.h"

namespace proa::core::compose {
namespace {

void CheckFilters(Value x, const Filters& filters) {
  const int64_t rank = std::ssize(filters.windows.axes) + 2;
  Require(x.rank() == rank && filters.weights.rank() == rank,
          "the weights {} do not fit an input with {} axes", filters.weights.type(), x.rank());
  Require(filters.groups >= 1, "groups must be positive, got {}", filters.groups);
  filters.windows.Validate();
}

/// Whether to take the first spatial axis a tap at a time. That leaves images for a volume. It
/// leaves only products for weights that vary, since the kernels of layers pack theirs at load.
bool GoesByPlanes(Value x, const Filters& filters) {
  // Each tap takes a few nodes.
  constexpr int64_t kMostTaps = 256;
  if (x.rank() > 4 || x.dtype() == DType::kFloat64) return true;
  return filters.weights.constant() == nullptr &&
         CheckedSize(DType::kBool, TapCounts(filters.weights)) <= kMostTaps;
}

Value Biased(GraphBuilder& b, Value y, Value bias) {
  return bias ? Add(b, y, Reshaped(b, bias, {y.dim(-1)})) : y;
}

/// Rows [count, inputs] times weights [groups, inputs / groups, outputs / groups].
Value GroupedProduct(GraphBuilder& b, Value rows, Value weights) {
  const Value grouped = Unflatten(b, rows, 1, {weights.dim(0), weights.dim(1)});
  if (weights.dim(1) == 1) return Flatten(b, Mul(b, grouped, Squeeze(b, weights, {1})), 1, 2);
  return Flatten(b, MoveAxis(b, MatrixProduct(b, MoveAxis(b, grouped, 1, 0), weights), 0, 1), 1, 2);
}

/// Weights without spatial axes, with their first axis split into the groups.
Value InGroups(GraphBuilder& b, const Filters& filters) {
  return Unflatten(b, filters.weights, 0,
                   {filters.groups, FloorDiv(filters.weights.dim(0), filters.groups)});
}

/// Weights for one or two spatial axes, as those for two.
Value PlaneWeights(GraphBuilder& b, Value weights) {
  return weights.rank() == 3 ? Unsqueeze(b, weights, {2}) : weights;
}

/// One tap of the first spatial axis, as filters over the others and without the bias.
Filters Lamina(GraphBuilder& b, Filters filters, int64_t tap) {
  filters.weights = Squeeze(b, Sliced(b, filters.weights, 2, tap, tap + 1), {2});
  filters.bias = {};
  filters.windows.axes.erase(filters.windows.axes.begin());
  return filters;
}

Value PaddedAlong(GraphBuilder& b, Value x, int64_t axis, const Dim& before, const Dim& after) {
  Dims befores(x.rank(), 0);
  Dims afters(x.rank(), 0);
  befores[axis] = before;
  afters[axis] = after;
  return Padded(b, x, Pad::Mode::kConstant, befores, afters);
}

/// Each tap of the first spatial axis convolves its own planes of the input, as one batch.
Value ConvolvedByPlanes(GraphBuilder& b, Value x, const Filters& filters) {
  const Window window = filters.windows.Along(0);
  const WindowAxis& axis = window.y;
  const Dim planes = window.Positions(b.sizes(), axis, x.dim(1), "the input's depth");
  const Dim before = window.PadBefore(axis, x.dim(1));
  x = PaddedAlong(b, x, 1, before, Max(axis.Span(planes) - before - x.dim(1), 0));
  Value sum;
  for (int64_t tap = 0; tap < axis.size; ++tap) {
    Slice read;
    for (const Dim& size : x.shape()) read.axes.push_back({0, size});
    read.axes[1] = {tap * axis.dilation, planes, axis.stride};
    Filters lamina = Lamina(b, filters, tap);
    if (tap == 0) lamina.bias = filters.bias;
    const bool reads_all = planes == x.dim(1);
    const Value term = Convolved(b, Flatten(b, reads_all ? x : b.Apply(read, {x}), 0, 1), lamina);
    sum = sum ? Add(b, sum, term) : term;
  }
  return Unflatten(b, sum, 0, {x.dim(0), planes});
}

/// Each tap of the first spatial axis spreads every plane of the input, and the results overlap.
Value SpreadByPlanes(GraphBuilder& b, Value x, const Filters& filters,
                     const std::vector<Crop>& crops) {
  WindowAxis axis = filters.windows.axes[0];
  axis.pad_before = axis.pad_after = 0;
  Values terms;
  Dims plane;
  for (int64_t tap = 0; tap < axis.size; ++tap) {
    const Value term = ConvolvedTransposed(b, Flatten(b, x, 0, 1), Lamina(b, filters, tap),
                                           {crops.begin() + 1, crops.end()});
    plane.assign(term.shape().begin() + 1, term.shape().end());
    terms.push_back(Reshaped(b, term, {x.dim(0), x.dim(1), Product(plane)}));
  }
  const Fold fold = {axis, crops[0].start + crops[0].size};
  const Value sum = b.Apply(fold, {Stack(b, std::move(terms), 1)});
  const Value y = Unflatten(b, PaddedAlong(b, sum, 1, 0 - crops[0].start, 0), 2, plane);
  return Biased(b, y, filters.bias);
}

/// Gives an axis of ConvTranspose the padding that makes a crop, if a constant one does.
bool CropByPadding(const Dim& input, const Crop& crop, WindowAxis& axis, int64_t& output_padding) {
  const std::optional<int64_t> start = crop.start.constant();
  const std::optional<int64_t> rest = (axis.Span(input) - crop.start - crop.size).constant();
  const bool is_fixed = start >= 0 && rest;
  axis.pad_before = is_fixed ? *start : 0;
  axis.pad_after = is_fixed ? std::max<int64_t>(*rest, 0) : 0;
  output_padding = is_fixed ? std::max<int64_t>(-*rest, 0) : 0;
  return is_fixed;
}

/// [outputs, taps, 2]: (x, y) of each tap of the outputs along one axis, with 0 for the other.
Value TapPositions(GraphBuilder& b, const Window& window, bool down, const Dim& outputs) {
  const WindowAxis& axis = down ? window.y : window.x;
  std::vector<float> first;
  for (int64_t tap = 0; tap < window.y.size * window.x.size; ++tap) {
    const auto position =
        static_cast<float>(axis.Source(0, down ? tap / window.x.size : tap % window.x.size));
    first.insert(first.end(), {down ? 0 : position, down ? position : 0});
  }
  const auto stride = static_cast<float>(axis.stride);
  const Value step = Vector(b, {down ? 0 : stride, down ? stride : 0});
  return Add(b, Mul(b, Unsqueeze(b, Arange(b, outputs, DType::kFloat32), {1, 2}), step),
             Reshaped(b, Vector(b, first), {std::ssize(first) / 2, 2}));
}

}  // namespace

std::vector<int64_t> TapCounts(Value weights) {
  Require(weights.rank() > 2, "the weights must have at least 3 axes, got {}", weights.type());
  std::optional<Shape> counts = Constants(std::span(weights.shape()).subspan(2));
  Require<UnsupportedError>(counts.has_value(), "weights {} of a varying size are not supported",
                            weights.type());
  return *std::move(counts);
}

Value Convolved(GraphBuilder& b, Value x, const Filters& filters) {
  CheckFilters(x, filters);
  if (x.rank() == 2) {
    return Biased(b, GroupedProduct(b, x, MoveAxis(b, InGroups(b, filters), 1, 2)), filters.bias);
  }
  if (GoesByPlanes(x, filters)) return ConvolvedByPlanes(b, x, filters);
  const Conv conv = {filters.windows.Plane(), filters.groups, {}, filters.exact};
  const Value weights = ConvWeights(b, PlaneWeights(b, filters.weights));
  return OnImages(b, x, [&](Value image) { return b.Apply(conv, {image, weights, filters.bias}); });
}

Value ConvolvedTransposed(GraphBuilder& b, Value x, const Filters& filters,
                          const std::vector<Crop>& crops) {
  CheckFilters(x, filters);
  for (const Crop& crop : crops) b.sizes().RequireAtLeast(crop.size, 1, "the output's size");
  if (x.rank() == 2) return Biased(b, GroupedProduct(b, x, InGroups(b, filters)), filters.bias);
  if (GoesByPlanes(x, filters)) return SpreadByPlanes(b, x, filters, crops);
  const Value weights = ConvTransposeWeights(b, PlaneWeights(b, filters.weights), filters.groups);
  ConvTranspose conv = {filters.windows.Plane(), filters.groups};
  conv.window.padding = Window::Padding::kExplicit;
  return OnImages(b, x, [&](Value image) {
    const std::array<Crop, 2> plane = {crops.size() == 2 ? crops[0] : Crop{0, 1}, crops.back()};
    const std::array<bool, 2> is_fixed = {
        CropByPadding(image.dim(1), plane[0], conv.window.y, conv.output_padding[0]),
        CropByPadding(image.dim(2), plane[1], conv.window.x, conv.output_padding[1])};
    if (is_fixed[0] && is_fixed[1]) return b.Apply(conv, {image, weights, filters.bias});
    Value y = b.Apply(conv, {image, weights});
    for (const int i : {0, 1}) {
      if (is_fixed[i]) continue;
      const auto& [start, size] = plane[i];
      y = PaddedAlong(b, y, i + 1, 0 - start, start + size - y.dim(i + 1));
    }
    return Biased(b, y, filters.bias);
  });
}

Value ConvolvedDeformed(GraphBuilder& b, Value x, const Filters& filters,
                        const Deformation& deformation) {
  CheckFilters(x, filters);
  Require<UnsupportedError>(x.rank() == 4, "a deformable convolution needs 2 spatial axes, not {}",
                            x.rank() - 2);
  Require(deformation.groups >= 1, "offsets cannot have {} groups", deformation.groups);
  const Window window = filters.windows.Plane();
  const Dim rows = window.Positions(b.sizes(), window.y, x.dim(1), "the input's height");
  const Dim columns = window.Positions(b.sizes(), window.x, x.dim(2), "the input's width");
  const int64_t taps = window.y.size * window.x.size;

  // Each group of offsets samples its channels as an image of their own.
  const auto by_group = [&](Value all, const Dims& each) {
    Dims parts = {deformation.groups};
    parts.insert(parts.end(), each.begin(), each.end());
    return Flatten(b, MoveAxis(b, Unflatten(b, all, 3, parts), 3, 1), 0, 1);
  };
  const Value grid = Add(b, Unsqueeze(b, TapPositions(b, window, /*down=*/true, rows), {1}),
                         TapPositions(b, window, /*down=*/false, columns));
  const Value offsets = Flipped(b, by_group(deformation.offsets, {taps, 2}), -1);
  b.sizes().RequireEqual(offsets.dim(1), rows, "the height of the offsets");
  b.sizes().RequireEqual(offsets.dim(2), columns, "the width of the offsets");
  const Value samples =
      b.Apply(GridSample{.units = GridSample::Units::kPixels},
              {by_group(x, {FloorDiv(x.dim(3), deformation.groups)}), Add(b, offsets, grid),
               deformation.factors ? by_group(deformation.factors, {taps}) : Value()});

  // The taps become channels, in the order [groups, taps, channels of a group], of a 1x1 layer.
  const Value whole =
      Flatten(b, MoveAxis(b, Unflatten(b, samples, 0, {x.dim(0), deformation.groups}), 1, 4), 4, 5);
  const Value grouped =
      MoveAxis(b, Unflatten(b, whole, 4, {filters.groups, filters.weights.dim(1)}), 4, 3);
  const Value weights = Unsqueeze(b, Flatten(b, MoveAxis(b, filters.weights, 1, 3), 1, 3), {2, 3});
  return Convolved(b, Flatten(b, grouped, 3, 5),
                   {weights, filters.bias, filters.groups, {std::vector<WindowAxis>(2)}});
}

}  // namespace proa::core::compose
