#include "cpu/pipeline/slider.h"

#include <algorithm>
#include <atomic>

#include "base/stopwatch.h"
#include "base/watch.h"
#include "cpu/pipeline/slots.h"

namespace proa::core::cpu {
namespace {

/// Rows start on cache lines, and an odd number of them apart so that they fall in different sets.
int64_t RowFloats(const Image& image, const Region& region) {
  return (CeilDiv(image.FloatsFor(region.columns.size() * image.channels), kLineFloats) | 1) *
         kLineFloats;
}

Image PaddedWindowOf(const Image& image, const Region& region, float* memory) {
  const int64_t row_bytes = RowFloats(image, region) * int64_t{sizeof(float)};
  return WindowOf(image, region, row_bytes / image.element_bytes, memory);
}

void CopyRegion(const Image& from, const Image& to, const Region& region) {
  if (region.empty()) return;
  const int64_t bytes = region.columns.size() * from.channels * from.element_bytes;
  for (int64_t row = region.rows.begin; row < region.rows.end; ++row)
    std::copy_n(from.Bytes(0, row, region.columns.begin), bytes,
                to.Bytes(0, row, region.columns.begin));
}

class Slider {
 public:
  Slider(const Group& group, const Tiling& tiling) : group_(&group), tiling_(tiling) {
    LayOutScratch();
  }

  int64_t scratch_floats() const { return scratch_floats_; }

  /// If `follows`, `scratch` is as the tile before this one left it.
  void Compute(int64_t tile, bool follows, float* scratch, std::span<Share> shares) const {
    const int64_t step = tile % tiling_.steps();
    const int64_t strip = tile / tiling_.steps() % tiling_.strips();
    const Step work =
        PlanStep(tile / tiling_.steps() / tiling_.strips(), strip, step, follows && step > 0);
    PerMember<Image> windows;
    for (size_t i = 0; i <= group_->root; ++i) {
      if (!group_->includes[i]) continue;
      const Stopwatch stopwatch(!shares.empty());
      const Member& member = group_->members[i];
      Images images = member.images;
      for (size_t inner = 0; inner < i; ++inner) {
        if (group_->includes[inner] && group_->members[inner].reader == i) {
          images.inputs[group_->members[inner].operand] = windows[inner];
        }
      }
      const bool is_inner = i != group_->root;
      if (is_inner) {
        images.output = windows[i] =
            PaddedWindowOf(images.output, work.needed[i], scratch + window_offsets_[i]);
        Region old = work.needed[i];
        tiling_.Along(old).end = tiling_.Along(work.fresh[i]).begin;
        CopyRegion(Kept(i, old, scratch), windows[i], old);
      }
      if (!work.fresh[i].empty()) {
        member.kernel->Compute(images, work.fresh[i], scratch);
        if (is_inner) Keep(i, windows[i], work.needed[i], scratch);
      }
      if (!shares.empty()) std::atomic_ref(shares[i].time) += stopwatch.Seconds();
    }
  }

 private:
  struct Step {
    /// What each member's reader reads, and the part of that which is not kept from before.
    PerMember<Region> needed;
    PerMember<Region> fresh;
  };

  Step PlanStep(int64_t item, int64_t strip, int64_t step, bool follows) const {
    const Region tile = tiling_.Tile(item, strip, step);
    if (!follows) {
      const PerMember<Region> all = group_->AllNeeded(tile);
      return {all, all};
    }
    // Each member has got as far as the step before needed, wherever the thread began.
    const PerMember<Region> before = group_->AllNeeded(tiling_.Tile(item, strip, step - 1));
    Step work;
    work.needed[group_->root] = work.fresh[group_->root] = tile;
    group_->ForInner([&](size_t i) {
      const Region& of_reader = work.fresh[group_->members[i].reader];
      work.needed[i] = work.fresh[i] = of_reader.empty() ? Region() : group_->Needed(i, of_reader);
      Range& fresh = tiling_.Along(work.fresh[i]);
      fresh.begin = std::clamp(tiling_.Along(before[i]).end, fresh.begin, fresh.end);
    });
    return work;
  }

  /// The store for the last positions of a member's value, up to the end of `region`.
  Image Kept(size_t i, Region region, float* scratch) const {
    tiling_.Along(region).begin = tiling_.Along(region).end - kept_[i];
    return PaddedWindowOf(group_->members[i].images.output, region, scratch + kept_offsets_[i]);
  }

  void Keep(size_t i, const Image& window, Region region, float* scratch) const {
    Range& along = tiling_.Along(region);
    along.begin = std::max(along.begin, along.end - kept_[i]);
    CopyRegion(window, Kept(i, region, scratch), region);
  }

  /// Finds the largest windows by trying the first strip's steps, and each strip's first step.
  /// Kernels treat rows and columns independently, so no other tile has a larger extent.
  void LayOutScratch() {
    PerMember<Region> largest = {};
    const auto include = [&](const PerMember<Region>& regions) {
      group_->ForInner([&](size_t i) {
        largest[i].rows.end = std::max(largest[i].rows.end, regions[i].rows.size());
        largest[i].columns.end = std::max(largest[i].columns.end, regions[i].columns.size());
      });
    };
    for (int64_t strip = 1; strip < tiling_.strips(); ++strip)
      include(group_->AllNeeded(tiling_.Tile(0, strip, 0)));
    for (int64_t step = 0; step < tiling_.steps(); ++step) {
      include(group_->AllNeeded(tiling_.Tile(0, 0, step)));
      if (step == 0) continue;
      const Step work = PlanStep(0, 0, step, true);
      group_->ForInner([&](size_t i) {
        kept_[i] = std::max(
            kept_[i], tiling_.Along(work.fresh[i]).begin - tiling_.Along(work.needed[i]).begin);
      });
    }

    const auto floats_of = [&](size_t i, const Region& region) {
      return region.rows.size() * RowFloats(group_->members[i].images.output, region);
    };
    Slots slots;
    for (size_t i = 0; i <= group_->root; ++i) {
      if (!group_->includes[i]) continue;
      scratch_floats_ =
          std::max(scratch_floats_, RoundUp(group_->members[i].traits.scratch_floats, kLineFloats));
      if (i == group_->root) break;
      slots.Take(i, floats_of(i, largest[i]));
      group_->ForInner([&](size_t inner) {
        if (group_->members[inner].reader == i) slots.Free(inner);
      });
    }
    group_->ForInner([&](size_t i) { window_offsets_[i] = scratch_floats_ + slots.OffsetOf(i); });
    scratch_floats_ += slots.floats();
    group_->ForInner([&](size_t i) {
      tiling_.Along(largest[i]).end = kept_[i];
      kept_offsets_[i] = scratch_floats_;
      scratch_floats_ += floats_of(i, largest[i]);
    });
  }

  const Group* group_;
  Tiling tiling_;
  /// How many positions of each inner value a step leaves for the next.
  PerMember<int64_t> kept_ = {};
  // A thread's scratch holds the kernels' own, then the windows, and then what is kept.
  PerMember<int64_t> window_offsets_ = {};
  PerMember<int64_t> kept_offsets_ = {};
  int64_t scratch_floats_ = 0;
};

}  // namespace

void RunDepthFirst(const Group& group, Workers& workers, std::span<Share> shares) {
  const Tiling tiling(group, workers);
  const Slider slider(group, tiling);
  // Work that is worth only one thread is a single task.
  const int64_t per_task = tiling.threads() == 1 ? tiling.tiles() : 1;
  workers.ForSequence(tiling.tiles() / per_task, slider.scratch_floats(),
                      [&](int64_t task, bool follows, float* scratch) {
                        for (int64_t i = 0; i < per_task; ++i) {
                          ThrowIfCancelled();
                          slider.Compute(task + i, follows || i > 0, scratch, shares);
                        }
                      });
}

}  // namespace proa::core::cpu
