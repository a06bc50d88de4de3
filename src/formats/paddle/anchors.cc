#include <algorithm>
#include <cmath>

#include "formats/paddle/converters.h"
#include "ops/compose_boxes.h"
#include "ops/compose_pixels.h"

// Operators that lay the same boxes around each pixel of a feature map. They read only the sizes
// of their operands.

namespace proa::core::paddle {
namespace {

using compose::Add;
using compose::Div;
using compose::Mul;
using compose::Vector;

/// float32 (width, height).
Value ExtentOf(GraphBuilder& b, Value image) {
  Require(image.rank() == 4, "the inputs must have 4 axes, got {}", image.type());
  return compose::CastTo(b, b.FromSizes({image.dim(3), image.dim(2)}), DType::kFloat32);
}

void AddCorners(std::vector<float>& corners, double width, double height) {
  const auto x = static_cast<float>(width / 2);
  const auto y = static_cast<float>(height / 2);
  corners.insert(corners.end(), {-x, -y, x, y});
}

/// Boxes [rows, columns, count * 4] around pixels that lie `step` apart from `origin` on. Those
/// two are (x, y).
Value BoxesAroundPixels(GraphBuilder& b, Value features, Value origin, Value step, Value corners) {
  Require(corners.dim(0) != 0, "the attributes describe no boxes");
  const auto positions = [&](int64_t coordinate) {
    const auto own = [&](Value pair) {
      return compose::Sliced(b, pair, 0, coordinate, coordinate + 1);
    };
    const Value index = compose::Arange(b, features.dim(3 - coordinate), DType::kFloat32);
    return Add(b, Mul(b, index, own(step)), own(origin));
  };
  return compose::BoxGrid(b, positions(0), positions(1), corners);
}

/// The distance between the feature map's pixels in the picture, as (x, y).
Value ReadStep(Site& op, GraphBuilder& b) {
  const float x = op.Float("step_w", 0);
  const float y = op.Float("step_h", 0);
  if (x != 0 && y != 0) return Vector(b, {x, y});
  return Div(b, ExtentOf(b, op.Input("Image")), ExtentOf(b, op.Input("Input")));
}

/// As BoxesAroundPixels, in fractions of the picture.
Value Priors(Site& op, GraphBuilder& b, Value step, Value corners) {
  const Value origin = idioms::Times(b, step, op.Float("offset", 0.5F));
  const Value extent =
      compose::Tiled(b, ExtentOf(b, op.Input("Image")), {FloorDiv(corners.dim(0), 2)});
  const Value boxes =
      Div(b, BoxesAroundPixels(b, op.Input("Input"), origin, step, corners), extent);
  return op.Flag("clip", true) ? b.Apply(Unary::Clip(0, 1), {boxes}) : boxes;
}

void SetBoxes(Site& op, GraphBuilder& b, std::string_view slot, Value grid, bool as_list = false) {
  const std::vector<double> given = op.Floats("variances");
  Require(given.size() == 4, "variances must hold 4 numbers, got {}", Listed(given));
  const Dim count = FloorDiv(grid.dim(2), 4);
  const Value variances = compose::Tiled(b, Vector(b, {given.begin(), given.end()}), {count});
  const Dims shape = as_list ? Dims{grid.dim(0) * grid.dim(1) * count, 4}
                             : Dims{grid.dim(0), grid.dim(1), count, 4};
  op.SetOutput(slot, compose::Reshaped(b, grid, shape));
  op.SetOutput("Variances",
               compose::Reshaped(b, b.Apply(Expand{grid.shape()}, {variances}), shape));
}

/// The first is 1.
std::vector<double> ReadAspectRatios(Site& op) {
  const bool flip = op.Flag("flip", true);
  std::vector<double> ratios = {1};
  for (const double ratio : op.Floats("aspect_ratios")) {
    const auto is_same = [&](double known) { return std::abs(known - ratio) < 1e-6; };
    if (std::ranges::any_of(ratios, is_same)) continue;
    ratios.push_back(ratio);
    if (flip) ratios.push_back(1 / ratio);
  }
  return ratios;
}

void ConvertPriorBox(Site& op, GraphBuilder& b) {
  const std::vector<double> ratios = ReadAspectRatios(op);
  const std::vector<double> min_sizes = op.Floats("min_sizes");
  const std::vector<double> max_sizes = op.Floats("max_sizes");
  Require(max_sizes.empty() || max_sizes.size() == min_sizes.size(),
          "min_sizes {} and max_sizes {} differ in length", Listed(min_sizes), Listed(max_sizes));
  const size_t square_follows = op.Flag("min_max_aspect_ratios_order") ? 0 : ratios.size() - 1;
  std::vector<float> corners;
  for (size_t i = 0; i < min_sizes.size(); ++i) {
    for (size_t j = 0; j < ratios.size(); ++j) {
      AddCorners(corners, min_sizes[i] * std::sqrt(ratios[j]), min_sizes[i] / std::sqrt(ratios[j]));
      if (max_sizes.empty() || j != square_follows) continue;
      const double side = std::sqrt(min_sizes[i] * max_sizes[i]);
      AddCorners(corners, side, side);
    }
  }
  SetBoxes(op, b, "Boxes", Priors(op, b, ReadStep(op, b), Vector(b, corners)));
}

/// Each size is repeated on a grid of its own density within the pixel.
void ConvertDensityPriorBox(Site& op, GraphBuilder& b) {
  constexpr int64_t kMaxDensity = 64;
  const std::vector<double> sizes = op.Floats("fixed_sizes");
  const std::vector<int64_t> densities = op.Ints("densities", sizes.size(), 1);
  const std::vector<double> ratios = op.Floats("fixed_ratios");
  // For each coordinate of each box.
  std::vector<float> corners;
  std::vector<float> density;
  std::vector<float> cells;
  for (size_t i = 0; i < sizes.size(); ++i) {
    const int64_t side = densities[i];
    Require(side >= 1 && side <= kMaxDensity, "a density cannot be {}", side);
    for (const double ratio : ratios) {
      for (int64_t cell = 0; cell < side * side; ++cell) {
        const std::lldiv_t place = std::lldiv(cell, side);
        const float x = static_cast<float>(place.rem) + 0.5F;
        const float y = static_cast<float>(place.quot) + 0.5F;
        AddCorners(corners, sizes[i] * std::sqrt(ratio), sizes[i] / std::sqrt(ratio));
        density.insert(density.end(), 4, static_cast<float>(side));
        cells.insert(cells.end(), {x, y, x, y});
      }
    }
  }
  const auto whole = [&](Value x) { return compose::Mapped(b, Unary::Fn::kTrunc, x); };
  const Value step = ReadStep(op, b);
  const Value pixel = whole(compose::Reduced(b, step, Reduce::Fn::kMean, {0}, /*keep_axes=*/true));
  const Value centres = Add(b, Mul(b, whole(Div(b, pixel, Vector(b, density))), Vector(b, cells)),
                            idioms::Times(b, pixel, -0.5));
  Value boxes = Priors(op, b, step, Add(b, centres, Vector(b, corners)));
  // Even without `clip`, no side reaches outwards past the picture.
  const auto bound = [&](Binary::Fn fn, const std::vector<float>& limits) {
    boxes =
        b.Apply(Binary{fn}, {boxes, compose::Tiled(b, Vector(b, limits), {std::ssize(cells) / 4})});
  };
  bound(Binary::Fn::kMax, {0, 0, -INFINITY, -INFINITY});
  bound(Binary::Fn::kMin, {INFINITY, INFINITY, 1, 1});
  SetBoxes(op, b, "Boxes", boxes, op.Flag("flatten_to_2d"));
}

void ConvertAnchorGenerator(Site& op, GraphBuilder& b) {
  const std::vector<double> stride =
      op.Has("stride") ? op.Floats("stride") : std::vector{16.0, 16.0};
  Require(stride.size() == 2, "stride must hold 2 numbers, got {}", Listed(stride));
  const std::vector<double> sizes = op.Floats("anchor_sizes");
  std::vector<float> corners;
  for (const double ratio : op.Floats("aspect_ratios")) {
    const double width = std::round(std::sqrt(stride[0] * stride[1] / ratio));
    const double height = std::round(static_cast<float>(width * ratio));
    for (const double size : sizes) {
      AddCorners(corners, size / stride[0] * width - 1, size / stride[1] * height - 1);
    }
  }
  const Value step = Vector(b, {stride.begin(), stride.end()});
  const Value origin = idioms::Times(b, idioms::Plus(b, step, -1), op.Float("offset", 0.5F));
  SetBoxes(op, b, "Anchors",
           BoxesAroundPixels(b, op.Input("Input"), origin, step, Vector(b, corners)));
}

}  // namespace

Family AnchorConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"anchor_generator", ConvertAnchorGenerator},
      {"density_prior_box", ConvertDensityPriorBox},
      {"prior_box", ConvertPriorBox},
  };
  return kTable;
}

Signatures AnchorSignatures() {
  static constexpr PirSignature kTable[] = {
      {"anchor_generator", "anchor_generator", "Input", "", "Anchors Variances"},
      {"prior_box", "prior_box", "Input Image", "", "Boxes Variances"},
  };
  return kTable;
}

}  // namespace proa::core::paddle
