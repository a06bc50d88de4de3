#include "ops/viterbi.h"

#include <algorithm>
#include <cmath>

#include <array>
#include "ops/sequence.h"

namespace proa::core {
namespace {

enum Operand : uint8_t { kEmissions, kTransitions, kFirst, kLast, kEnds };

/// The best of `scores[tag] + added[tag * stride]`.
int64_t BestTag(const float* scores, const float* added, int64_t stride, int64_t tags) {
  int64_t best = 0;
  for (int64_t tag = 1; tag < tags; ++tag) {
    if (scores[tag] + added[tag * stride] > scores[best] + added[best * stride]) best = tag;
  }
  return best;
}

constexpr int64_t kBlock = 16;

/// The best score with which each tag is reached. The compiler vectorizes blocks of a fixed size,
/// so the last one overlaps the one before it.
template <int64_t kTags>
void StepInBlocks(const float* before, const float* transitions, int64_t tags, float* reached) {
  for (int64_t block = 0; block < tags; block += kTags) {
    const int64_t first = std::min(block, tags - kTags);
    std::array<float, kTags> best;
    best.fill(-INFINITY);
    for (int64_t from = 0; from < tags; ++from) {
      const float* steps = transitions + from * tags + first;
      for (int64_t to = 0; to < kTags; ++to) {
        const float score = before[from] + steps[to];
        best[to] = score > best[to] ? score : best[to];
      }
    }
    std::ranges::copy(best, reached + first);
  }
}

/// Fills `scores` [L, K] with the score of the best path to each row and tag, and then follows the
/// best one back. Finding each predecessor again costs less than noting them all.
float Decode(const Call& call, Range rows, float* scores) {
  const int64_t tags = call.inputs[kEmissions].columns();
  const float* transitions = call.inputs[kTransitions].as();
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    float* own = scores + row * tags;
    if (row == rows.begin) {
      std::copy_n(call.inputs[kFirst].as(), tags, own);
    } else {
      tags >= kBlock ? StepInBlocks<kBlock>(own - tags, transitions, tags, own)
                     : StepInBlocks<1>(own - tags, transitions, tags, own);
    }
    const float* emissions = call.inputs[kEmissions].as() + row * tags;
    for (int64_t tag = 0; tag < tags; ++tag) own[tag] += emissions[tag];
  }
  auto* path = call.outputs[1].as<int64_t>();
  const float* final_scores = scores + (rows.end - 1) * tags;
  const int64_t last = path[rows.end - 1] = BestTag(final_scores, call.inputs[kLast].as(), 1, tags);
  for (int64_t row = rows.end - 2; row >= rows.begin; --row) {
    path[row] = BestTag(scores + row * tags, transitions + path[row + 1], tags, tags);
  }
  return final_scores[last] + call.inputs[kLast].at(last);
}

}  // namespace

std::vector<TensorType> Viterbi::Infer(const Operands& in) const {
  const Value emissions = in.Float(kEmissions, 2);
  const Dim tags = in.sizes().RequireAtLeast(emissions.dim(1), 1, "the number of tags");
  in.RequireFloat(kTransitions, {tags, tags}, "the transitions");
  in.RequireFloat(kFirst, {tags}, "the first tag's scores");
  in.RequireFloat(kLast, {tags}, "the last tag's scores");
  return {{DType::kFloat32, {SequenceCount(in, kEnds)}}, {DType::kInt64, {emissions.dim(0)}}};
}

void Viterbi::Reference(const Call& call) const {
  const View emissions = call.inputs[kEmissions];
  const Sequences sequences(call.inputs[kEnds], emissions.rows());
  float* scores = call.workers.SharedScratch(emissions.size());
  call.workers.ForRanges(
      sequences.size(), emissions.size() * (emissions.columns() + 8), 0, [&](Range part, float*) {
        for (int64_t i = part.begin; i < part.end; ++i) {
          call.outputs[0].at(i) = sequences[i].size() > 0 ? Decode(call, sequences[i], scores) : 0;
        }
      });
}

}  // namespace proa::core
