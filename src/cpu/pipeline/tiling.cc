#include "cpu/pipeline/tiling.h"

#include <algorithm>
#include <numeric>

#include "base/processor.h"

namespace proa::core::cpu {
namespace {

// The cost model, in cycles. It only has to rank choices, and none of them can change a result.

/// To set up one kernel for one tile.
constexpr double kCallCycles = 400;
/// For each further thread, to start and finish a loop.
constexpr double kBarrierCycles = 3000;
/// To copy a byte within the L2 cache.
constexpr double kCopyCycles = 1.0 / 32;
/// What streaming a byte of weights adds to a product, which hides most of it.
constexpr double kWeightCycles = 1.0 / 24;
/// The pixels that a kernel on its own computes for each pass over its weights.
constexpr double kPixelsPerPass = 192;

double Real(int64_t count) { return static_cast<double>(count); }

/// What it costs to write a value out whole and read it back, by the level of memory that takes it.
double TrafficCycles(double bytes, int threads) {
  const double share = bytes / threads / Real(L2CacheBytes());
  return bytes * (share < 0.25 ? 0.04 : share < 2 ? 0.25 : 0.5);
}

double Pixels(const Image& image) { return Real(image.pixels()); }

double Bytes(const Image& image) {
  return Pixels(image) * Real(image.channels * image.element_bytes);
}

int64_t Cycles(const Member& member) {
  return member.images.output.pixels() * member.traits.cycles_per_pixel;
}

int ThreadsFor(int64_t cycles, const Workers& workers) {
  return static_cast<int>(std::min<int64_t>(workers.TasksFor(cycles), workers.threads()));
}

double CostAlone(const Member& member, const Workers& workers) {
  const double pixels = Pixels(member.images.output);
  const double per_pass = std::max(kPixelsPerPass, 2 * Real(member.traits.fewest_pixels));
  const double passes = std::max(pixels / per_pass, 1.0);
  return Real(Cycles(member)) + passes * Real(member.traits.weight_bytes) * kWeightCycles +
         (ThreadsFor(Cycles(member), workers) - 1) * kBarrierCycles;
}

/// The most that any member of the group reads and writes.
double LargestFootprint(const Group& group) {
  PerMember<double> bytes = {};
  group.ForInner([&](size_t i) {
    bytes[i] += Bytes(group.members[i].images.output);
    bytes[group.members[i].reader] += Bytes(group.members[i].images.output);
  });
  return std::ranges::max(bytes);
}

/// A multiple of `unit` near `wanted` that cuts `size` into nearly equal parts.
int64_t EvenPart(int64_t size, int64_t wanted, int64_t unit) {
  const int64_t parts = CeilDiv(size, std::max(wanted / unit, int64_t{1}) * unit);
  return RoundUp(CeilDiv(size, parts), unit);
}

}  // namespace

Tiling::Tiling(const Group& group, const Workers& workers) {
  const Member& root = group.members[group.root];
  int64_t cycles = Cycles(root);
  group.ForInner([&](size_t i) { cycles += Cycles(group.members[i]); });
  threads_ = ThreadsFor(cycles, workers);
  const Image& image = root.images.output;
  by_columns_ = IsLine(image);
  batch_ = image.batch;
  blocks_ = root.traits.channel_blocks;
  along_ = by_columns_ ? image.width : image.height;
  across_ = by_columns_ ? image.height : image.width;

  // The rest of the cache is for weights, for the kernels' scratch and for what steps share.
  constexpr double kCacheShare = 0.45;
  constexpr int kTilesPerThread = 3;
  const double fitting = kCacheShare * Real(L2CacheBytes()) / LargestFootprint(group);
  const double sharing = threads_ == 1 ? 1 : 1.0 / (threads_ * kTilesPerThread);
  const auto pixels = static_cast<int64_t>(Pixels(image) * std::min(fitting, sharing));

  // Where the group enlarges its image, a tile must be whole kernel tiles of the smallest member.
  int64_t row_unit = RowUnit(root.traits);
  int64_t column_unit = ColumnUnit(root.traits);
  group.ForInner([&](size_t i) {
    const Member& member = group.members[i];
    if (member.traits.row_multiple == 1) return;
    row_unit = std::lcm(
        row_unit, member.traits.row_multiple * CeilDiv(image.height, member.images.output.height));
    column_unit = std::lcm(column_unit, member.traits.column_multiple *
                                            CeilDiv(image.width, member.images.output.width));
  });
  const int64_t step_unit = by_columns_ ? column_unit : row_unit;
  // A shorter step would spend too much on copying what it shares with the next.
  const int64_t shortest_step = RoundUp(by_columns_ ? 8 : 4, step_unit);
  strip_ = EvenPart(across_, pixels / shortest_step, by_columns_ ? row_unit : column_unit);
  step_ = EvenPart(along_, std::max(pixels / std::min(strip_, across_), shortest_step), step_unit);
}

Region Tiling::Tile(int64_t item, int64_t strip, int64_t step) const {
  const Range along = {step * step_, std::min((step + 1) * step_, along_)};
  const Range across = {strip * strip_, std::min((strip + 1) * strip_, across_)};
  return {
      {item, item + 1}, by_columns_ ? across : along, by_columns_ ? along : across, {0, blocks_}};
}

double Tiling::Cost(const Group& group) const {
  const Region typical = Tile(0, (strips() - 1) / 2, (steps() - 1) / 2);
  const PerMember<Region> regions = group.AllNeeded(typical);
  const double count = Real(tiles());
  // A thread has nothing kept where its share begins, or where it takes over from another.
  const double cold_starts = 1.5 * (threads_ - 1);
  const double strip_count = Real(batch_ * across_) / Real(Across(typical).size());
  const double step_share = Real(Along(typical).size()) / Real(along_);
  const auto cost_of = [&](size_t i) {
    const auto& [kernel, reader, operand, images, traits] = group.members[i];
    const double length = Real(by_columns_ ? images.output.width : images.output.height);
    const double width = Real(Across(regions[i]).size());
    // The pixels that a step has in common with the one before.
    const double shared =
        std::max(Real(Along(regions[i]).size()) - length * step_share, 0.0) * width;
    const double computed = strip_count * length * width + cold_starts * shared;
    const double copied_bytes =
        2 * shared * Real(images.output.channels * images.output.element_bytes);
    const double per_tile =
        kCallCycles + copied_bytes * kCopyCycles + Real(traits.weight_bytes) * kWeightCycles;
    return computed * Real(traits.cycles_per_pixel) + count * per_tile;
  };
  double cycles = cost_of(group.root);
  group.ForInner([&](size_t i) { cycles += cost_of(i); });
  // At the end, each of the other threads waits for half a tile on average.
  return cycles * (1 + (threads_ - 1) / (2 * count)) + (threads_ - 1) * kBarrierCycles;
}

Group GrowGroup(std::span<const Member> members, size_t root, const Workers& workers) {
  Group best = {members, root, std::bitset<kMaxMembers>().set(root)};
  double best_cost = CostAlone(members[root], workers);
  for (size_t i = root; i-- > 0;) {
    if (!best.includes[members[i].reader]) continue;
    Group grown = best;
    grown.includes.set(i);
    const double cost = Tiling(grown, workers).Cost(grown);
    const double apart = CostAlone(members[i], workers) +
                         TrafficCycles(Bytes(members[i].images.output), workers.threads());
    if (cost < best_cost + apart) {
      best = grown;
      best_cost = cost;
    }
  }
  return best;
}

}  // namespace proa::core::cpu
