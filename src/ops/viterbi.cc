#include "ops/viterbi.h"

#include <algorithm>

#include "tensor/elements.h"

namespace proa::core {
namespace {

enum Operand { kEmissions, kTransitions, kFirst, kLast, kStarts, kEnds };

/// Writes the tags of one sequence, which is not empty, and returns their score.
template <class T>
T Decode(const Call& call, const T* emissions, std::span<int64_t> path) {
  const View transitions = call.inputs[kTransitions];
  const int64_t tags = transitions.columns();
  // For each tag, the score of the best path that has reached it, and where that came from.
  std::vector<T> scores(tags);
  std::vector<T> next(tags);
  std::vector<int64_t> previous(path.size() * tags);
  for (int64_t tag = 0; tag < tags; ++tag) {
    scores[tag] = emissions[tag] + call.inputs[kFirst].at<T>(tag);
  }
  for (int64_t step = 1; step < std::ssize(path); ++step) {
    int64_t* const sources = &previous[step * tags];
    for (int64_t from = 0; from < tags; ++from) {
      for (int64_t to = 0; to < tags; ++to) {
        const T score = scores[from] + transitions.at<T>(from, to);
        if (from == 0 || score > next[to]) {
          next[to] = score;
          sources[to] = from;
        }
      }
    }
    for (int64_t tag = 0; tag < tags; ++tag) scores[tag] = next[tag] + emissions[step * tags + tag];
  }
  for (int64_t tag = 0; tag < tags; ++tag) scores[tag] += call.inputs[kLast].at<T>(tag);

  path.back() = std::ranges::max_element(scores) - scores.begin();
  for (int64_t step = std::ssize(path) - 1; step > 0; --step) {
    path[step - 1] = previous[step * tags + path[step]];
  }
  return scores[path.back()];
}

}  // namespace

std::vector<TensorType> Viterbi::Infer(const Operands& in) const {
  const Value emissions = in[kEmissions];
  const DType dtype = emissions.dtype();
  Require<UnsupportedError>(dtype == DType::kFloat32 || dtype == DType::kFloat64,
                            "the emissions must be float32 or float64, got {}", dtype);
  Require(emissions.rank() == 2, "the emissions must have 2 axes, got {}", emissions.type());
  const auto require = [&](Operand operand, const TensorType& type, std::string_view role) {
    const Value value = in[operand];
    Require(value.dtype() == type.dtype && value.rank() == std::ssize(type.shape),
            "{} must be {}, got {}", role, type, value.type());
    for (int64_t axis = 0; axis < value.rank(); ++axis) {
      in.sizes().RequireEqual(value.dim(axis), type.shape[axis], Format("a size of {}", role));
    }
  };
  const Dim batch = in[kStarts].dim(0);
  const Dim tags = in.sizes().RequireAtLeast(emissions.dim(1), 1, "the number of tags");
  require(kTransitions, {dtype, {tags, tags}}, "the transitions");
  require(kFirst, {dtype, {tags}}, "the first tag's scores");
  require(kLast, {dtype, {tags}}, "the last tag's scores");
  require(kStarts, {DType::kInt64, {batch}}, "the starts");
  require(kEnds, {DType::kInt64, {batch}}, "the ends");
  return {{dtype, {batch}}, {DType::kInt64, {emissions.dim(0)}}};
}

void Viterbi::Reference(const Call& call) const {
  const View emissions = call.inputs[kEmissions];
  const std::span tags(call.outputs[1].as<int64_t>(), emissions.rows());
  std::ranges::fill(tags, 0);
  VisitAmong<float, double>(emissions.dtype, [&]<class T>(T) {
    for (int64_t item = 0; item < call.outputs[0].size(); ++item) {
      const int64_t start = call.inputs[kStarts].at<int64_t>(item);
      const int64_t end = call.inputs[kEnds].at<int64_t>(item);
      Require<InputError>(0 <= start && start <= end && end <= emissions.rows(),
                          "a sequence from row {} to row {} does not fit in {} rows", start, end,
                          emissions.rows());
      const std::span path = tags.subspan(start, end - start);
      call.outputs[0].at<T>(item) =
          path.empty() ? 0 : Decode(call, &emissions.at<T>(start, 0), path);
    }
  });
}

}  // namespace proa::core
