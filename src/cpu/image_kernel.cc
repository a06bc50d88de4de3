#include "cpu/image_kernel.h"

#include <algorithm>

#include "cpu/gemm.h"

namespace proa::core::cpu {
namespace {

/// Cuts the output into bands along one axis, counted on through the batch. Consecutive layers get
/// like cuts, so each thread mostly reads what it wrote itself.
class Bands {
 public:
  Bands(const Image& image, const ImageKernel::Traits& traits)
      : image_(&image),
        by_columns_(IsLine(image)),
        unit_(by_columns_ ? ColumnUnit(traits) : RowUnit(traits)),
        piece_unit_(kUnitsPerPiece * (by_columns_ ? RowUnit(traits) : ColumnUnit(traits))),
        per_item_(CeilDiv(by_columns_ ? image.width : image.height, unit_)) {}

  int64_t count() const { return image_->batch * per_item_; }

  /// Into how many pieces a band can be cut, for more threads than there are bands.
  int64_t MostPieces() const {
    return CeilDiv(by_columns_ ? image_->height : image_->width, piece_unit_);
  }

  /// Calls `visit` with the few regions that make up some pieces of some bands.
  void ForRegions(Range bands, Range pieces, Range blocks, const auto& visit) const {
    while (bands.size() > 0) {
      const int64_t item = bands.begin / per_item_;
      const int64_t first = bands.begin % per_item_;
      const int64_t items = first == 0 ? std::max<int64_t>(bands.size() / per_item_, 1) : 1;
      const int64_t count = std::min(bands.size(), per_item_ - first);
      Region region = {{item, item + items}, {0, image_->height}, {0, image_->width}, blocks};
      Range& cut = by_columns_ ? region.columns : region.rows;
      cut = {first * unit_, std::min((first + count) * unit_, cut.end)};
      Range& across = by_columns_ ? region.rows : region.columns;
      across = {pieces.begin * piece_unit_, std::min(pieces.end * piece_unit_, across.end)};
      visit(region);
      bands.begin += items * count;
    }
  }

 private:
  static constexpr int64_t kUnitsPerPiece = 3;

  const Image* image_;
  bool by_columns_;
  int64_t unit_;
  int64_t piece_unit_;
  int64_t per_item_;
};

/// Into how many parts to cut the channels. A task reads its pixels and its channels' weights, and
/// the sum of those is least when it has about as many of one as of the other.
int64_t ChannelParts(const Image& output, int64_t tasks, int64_t bands, int64_t blocks) {
  const int64_t pixels = output.pixels();
  int64_t parts = 1;
  while (2 * parts <= std::min(tasks, blocks) &&
         (tasks / parts > bands || output.channels / parts > 2 * pixels * parts / tasks)) {
    parts *= 2;
  }
  return parts;
}

}  // namespace

Images Images::Of(const Call& call) {
  Images images = {.output = Image::Of(call.outputs[0])};
  for (size_t i = 0; i < call.inputs.size(); ++i) images.inputs[i] = Image::Of(call.inputs[i]);
  return images;
}

void ImageKernel::Run(const Call& call) const {
  const Images images = Images::Of(call);
  RunWhole(images, TraitsFor(images), call.workers);
}

void ImageKernel::RunWhole(const Images& images, const Traits& traits, Workers& workers) const {
  const Image& output = images.output;
  const Bands bands(output, traits);
  const int64_t pixels = output.pixels();
  int64_t tasks = workers.TasksFor(pixels * traits.cycles_per_pixel);
  int64_t channel_parts = ChannelParts(output, tasks, bands.count(), traits.channel_blocks);
  if (traits.fewest_pixels > 0) {
    const int64_t cheap_tasks =
        std::max<int64_t>(pixels / traits.fewest_pixels, 1) * traits.channel_blocks;
    tasks = std::min(tasks, std::max<int64_t>(cheap_tasks, workers.threads()));
    channel_parts = std::min(tasks, traits.channel_blocks);
  }
  const int64_t band_parts = std::min(CeilDiv(tasks, channel_parts), bands.count());
  const int64_t parts = band_parts * channel_parts;
  const int64_t pieces = std::clamp<int64_t>(CeilDiv(tasks, parts), 1, bands.MostPieces());
  workers.For(parts * pieces, traits.scratch_floats, [&](int64_t task, float* scratch) {
    const int64_t part = task / pieces;
    bands.ForRegions(Range{0, bands.count()}.Part(part % band_parts, band_parts),
                     Range{0, bands.MostPieces()}.Part(task % pieces, pieces),
                     Range{0, traits.channel_blocks}.Part(part / band_parts, channel_parts),
                     [&](const Region& region) { Compute(images, region, scratch); });
  });
}

Range SourcesWithin(const WindowAxis& axis, Range outputs, int64_t input_size) {
  const Range sources = axis.Sources(outputs);
  return {std::clamp<int64_t>(sources.begin, 0, input_size),
          std::clamp<int64_t>(sources.end, 0, input_size)};
}

Region WindowRegion(const Window& window, const Image& input, const Region& output) {
  const Window padded = window.Resolved(input.height, input.width);
  return {output.batch, SourcesWithin(padded.y, output.rows, input.height),
          SourcesWithin(padded.x, output.columns, input.width)};
}

bool LayerKernel::CanPack(const Node& node) {
  const View weights = WeightsOf(node);
  return weights && weights.size() > 0 && (!node.Optional(kLayerBias) || BiasOf(node) != nullptr);
}

bool LayerKernel::FinishesInRegisters(const Epilogue& epilogue, const Images& images) {
  return IsCheap(epilogue.activation) && images.residual().data == nullptr;
}

void LayerKernel::FinishRegion(const ElementwiseRoutines& routines, const Epilogue& epilogue,
                               const Images& images, const Region& region, Range channels) {
  const Image& residual = images.residual();
  const int64_t adjacent = channels.size() == images.output.channels ? region.columns.size() : 1;
  ForRows(region, [&](int64_t item, int64_t row) {
    for (int64_t column = region.columns.begin; column < region.columns.end; column += adjacent) {
      FinishSums(
          routines, epilogue, images.output.Pixel(item, row, column) + channels.begin,
          residual.data != nullptr ? residual.Pixel(item, row, column) + channels.begin : nullptr,
          adjacent * channels.size());
    }
  });
}

}  // namespace proa::core::cpu
