#include <algorithm>

#include "cpu/kernels.h"
#include "cpu/simd/pixels.h"

namespace proa::core::cpu {
namespace {

/// Reads its input from memory once: a block of pixels stays in the cache between the pass for its
/// mean and that for its spread. Blocks follow from the shape alone and are merged in order, so the
/// threads cannot change a bit.
class MomentsKernel final : public Kernel {
 public:
  explicit MomentsKernel(Isa isa) : routines_(&PixelsFor(isa)) {}

  void Run(const Call& call) const override {
    constexpr int64_t kBlockFloats = 8 << 10;
    constexpr int64_t kShortestBlock = 128;
    const View x = call.inputs[0];
    const int64_t batch = x.shape[0];
    const int64_t channels = x.columns();
    const Range pixels = {0, x.rows() / batch};
    const int64_t blocks =
        CeilDiv(pixels.size(), std::max(kBlockFloats / channels, kShortestBlock));
    // For each block, its means and then its sums of squared distances from them.
    float* partial = call.workers.SharedScratch(batch * blocks * 2 * channels);

    call.workers.ForRanges(batch * blocks, x.size() / 4, 0, [&](Range tasks, float*) {
      for (int64_t task = tasks.begin; task < tasks.end; ++task) {
        const Range part = pixels.Part(task % blocks, blocks);
        const float* first = x.as() + (task / blocks * pixels.size() + part.begin) * channels;
        float* means = partial + task * 2 * channels;
        routines_->pool({PoolKind::kAverage, first, 1, 0, part.size(), channels, channels,
                         1 / static_cast<float>(part.size())},
                        means);
        routines_->spread(first, part.size(), channels, means, means + channels);
      }
    });
    for (int64_t item = 0; item < batch; ++item) {
      Merge(partial + item * blocks * 2 * channels, pixels, blocks, channels,
            call.outputs[0].as() + item * channels, call.outputs[1].as() + item * channels);
    }
  }

 private:
  static void Merge(const float* partial, Range pixels, int64_t blocks, int64_t channels,
                    float* means, float* variances) {
    // Few enough channels for their sums to lie on the stack.
    constexpr int64_t kStrip = 64;
    const auto count = static_cast<double>(pixels.size());
    for (int64_t first = 0; first < channels; first += kStrip) {
      const int64_t width = std::min(kStrip, channels - first);
      // Of distances from the first block's mean, which is too near the whole's to cancel digits.
      std::array<double, kStrip> sums = {};
      std::array<double, kStrip> squares = {};
      for (int64_t block = 0; block < blocks; ++block) {
        const auto weight = static_cast<double>(pixels.Part(block, blocks).size());
        const float* own = partial + block * 2 * channels + first;
        for (int64_t i = 0; i < width; ++i) {
          const double distance = double{own[i]} - partial[first + i];
          sums[i] += weight * distance;
          squares[i] += weight * distance * distance + own[channels + i];
        }
      }
      for (int64_t i = 0; i < width; ++i) {
        const double shift = sums[i] / count;
        means[first + i] = static_cast<float>((blocks > 0 ? partial[first + i] : 0) + shift);
        variances[first + i] = static_cast<float>(squares[i] / count - shift * shift);
      }
    }
  }

  const PixelRoutines* routines_;
};

}  // namespace

std::unique_ptr<Kernel> MakeMoments(const Node&, Isa isa) {
  return std::make_unique<MomentsKernel>(isa);
}

}  // namespace proa::core::cpu
