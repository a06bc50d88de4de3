#include "ops/nms.h"

#include <algorithm>
#include <cmath>

#include "graph/enum_fields.h"

namespace proa::core {
namespace {

struct Candidate {
  float score;
  int32_t label;
  int32_t box;

  /// The better one comes first.
  bool operator<(const Candidate& other) const {
    if (score != other.score) return score > other.score;
    return label != other.label ? label < other.label : box < other.box;
  }
};

template <class T>
constexpr int64_t kFloatsIn = sizeof(T) / sizeof(float);

/// One image's scores and boxes, by class and box.
struct Predictions {
  int64_t classes;
  int64_t count;
  const float* scores;
  int64_t class_stride;
  int64_t box_stride;
  const float* boxes;
  bool has_boxes_per_class;

  const float* Box(const Candidate& candidate) const {
    return boxes + 4 * (candidate.box * box_stride + (has_boxes_per_class ? candidate.label : 0));
  }
};

Predictions DensePredictions(const View& boxes, const View& scores, int64_t image) {
  const int64_t count = scores.shape[2];
  return {scores.shape[1],
          count,
          scores.as() + image * scores.shape[1] * count,
          count,
          1,
          boxes.as() + image * count * 4,
          false};
}

constexpr int kScoreBlock = 16;

/// The first of some adjacent scores from `next` on that may exceed `floor`. Few do, so they are
/// passed over in blocks that the compiler vectorizes.
int32_t SkipLowScores(const float* scores, int32_t next, int64_t count, float floor) {
  for (; count - next > kScoreBlock; next += kScoreBlock) {
    int above = 0;
    for (int i = 0; i < kScoreBlock; ++i) above += scores[int64_t{next} + i] > floor ? 1 : 0;
    if (above > 0) break;
  }
  return next;
}

/// Yields candidates from the best down. A detector has many thousands and needs about a hundred,
/// so they are found a batch at a time, each by one pass over the scores.
class Ranking {
 public:
  /// `memory` has room for every score. Only classes that are `wanted` are looked at.
  Ranking(const Predictions& predictions, float min_score, int64_t first_batch, Candidate* memory,
          FunctionRef<bool(int64_t)> wanted)
      : predictions_(predictions),
        min_score_(min_score),
        batch_(first_batch),
        memory_(memory),
        wanted_(wanted) {}

  /// Null at the end.
  const Candidate* Next() {
    if (next_ == size_ && has_more_) FindBatch();
    return next_ < size_ ? &memory_[next_++] : nullptr;
  }

 private:
  void FindBatch() {
    const Candidate last = size_ > 0 ? memory_[size_ - 1] : Candidate{INFINITY, -1, 0};
    const int64_t stride = predictions_.box_stride;
    float floor = min_score_;
    int64_t size = 0;
    has_more_ = false;
    for (int32_t label = 0; label < predictions_.classes; ++label) {
      if (!wanted_(label)) continue;
      const float* scores = predictions_.scores + label * predictions_.class_stride;
      for (int32_t box = 0; box < predictions_.count; ++box) {
        if (stride == 1 && box % kScoreBlock == 0)
          box = SkipLowScores(scores, box, predictions_.count, floor);
        const Candidate candidate = {scores[box * stride], label, box};
        if (!(candidate.score > floor && last < candidate)) continue;
        memory_[size++] = candidate;
        if (size < 2 * batch_) continue;
        size = batch_;
        std::nth_element(memory_, memory_ + size - 1, memory_ + 2 * size);
        floor = memory_[size - 1].score;
        has_more_ = true;
      }
    }
    std::sort(memory_, memory_ + size);
    size_ = has_more_ ? batch_ : size;
    next_ = 0;
    batch_ *= 4;
  }

  Predictions predictions_;
  float min_score_;
  int64_t batch_;
  Candidate* memory_;
  FunctionRef<bool(int64_t)> wanted_;
  int64_t size_ = 0;
  int64_t next_ = 0;
  bool has_more_ = true;
};

/// The edges of some kept boxes. Most lie apart from a candidate, and this tells so for all at
/// once.
struct BoxBlock {
  static constexpr int kSize = 16;

  std::array<std::array<float, kSize>, 4> edges;

  void Set(int index, const float* box) {
    // The places that are still free hold a box that touches nothing.
    for (int edge = 0; edge < 4; ++edge) {
      if (index == 0) edges[edge].fill(INFINITY);
      edges[edge][index] = box[edge];
    }
  }

  bool MayTouch(const float* box) const {
    int apart = 0;
    for (int i = 0; i < kSize; ++i) {
      apart += static_cast<int>(edges[0][i] > box[2]) | static_cast<int>(box[0] > edges[2][i]) |
               static_cast<int>(edges[1][i] > box[3]) | static_cast<int>(box[1] > edges[3][i]);
    }
    return apart < kSize;
  }
};

/// The work of Nms on one image, in scratch memory.
class Selection {
 public:
  static int64_t ScratchFloats(int64_t images, int64_t classes, int64_t scores) {
    return images * classes * (kFloatsIn<Class> + kFloatsIn<BoxBlock>)+scores *
           (2 * kFloatsIn<Candidate> + 4);
  }

  Selection(const Nms& op, const Predictions& predictions, float* scratch)
      : op_(op),
        predictions_(predictions),
        classes_(reinterpret_cast<Class*>(scratch)),
        kept_(reinterpret_cast<Candidate*>(classes_ + predictions.classes)),
        spare_(kept_ + predictions.classes * predictions.count),
        blocks_(reinterpret_cast<BoxBlock*>(spare_ + predictions.classes * predictions.count)) {}

  void Select(float min_score, float max_overlap, int64_t kept_per_class) {
    std::fill_n(classes_, predictions_.classes, Class{0, 0, max_overlap});
    const auto is_open = [&](int64_t label) {
      return label != op_.skipped_class && classes_[label].seen < op_.candidates_per_class &&
             classes_[label].kept < kept_per_class;
    };
    constexpr int64_t kFirstBatch = 512;
    Ranking ranking(predictions_, min_score, kFirstBatch, spare_, is_open);
    for (int64_t total = 0; total < op_.kept_per_image;) {
      const Candidate* candidate = ranking.Next();
      if (candidate == nullptr) break;
      if (is_open(candidate->label) && Offer(*candidate)) ++total;
    }
  }

  /// What Select kept, in the operator's order.
  std::span<const Candidate> Results() const {
    Candidate* end = spare_;
    for (int64_t label = 0; label < predictions_.classes; ++label) {
      Candidate* first = end;
      end = std::ranges::copy(Kept(label), first).out;
      if (op_.order == Nms::Order::kClassThenIndex) {
        std::ranges::sort(first, end, {}, &Candidate::box);
      }
    }
    if (op_.order == Nms::Order::kScore) std::sort(spare_, end);
    return {spare_, end};
  }

 private:
  struct Class {
    int32_t seen;
    int32_t kept;
    float max_overlap;
  };

  std::span<const Candidate> Kept(int64_t label) const {
    return {kept_ + label * predictions_.count, static_cast<size_t>(classes_[label].kept)};
  }

  /// Returns whether it is kept.
  bool Offer(const Candidate& candidate) {
    Class& own = classes_[candidate.label];
    ++own.seen;
    const float* box = predictions_.Box(candidate);
    const auto suppresses = [&](const Candidate& kept) {
      const float overlap = op_.overlap(box, predictions_.Box(kept));
      return overlap > own.max_overlap || (op_.suppresses_empty && std::isnan(overlap));
    };
    const std::span kept = Kept(candidate.label);
    BoxBlock* block = blocks_ + candidate.label * CeilDiv(predictions_.count, BoxBlock::kSize);
    for (size_t i = 0; i < kept.size() && own.max_overlap != INFINITY; i += BoxBlock::kSize) {
      if (own.max_overlap >= 0 && !block[i / BoxBlock::kSize].MayTouch(box)) continue;
      const size_t size = std::min<size_t>(kept.size() - i, BoxBlock::kSize);
      if (std::ranges::any_of(kept.subspan(i, size), suppresses)) return false;
    }
    block[own.kept / BoxBlock::kSize].Set(own.kept % BoxBlock::kSize, box);
    kept_[candidate.label * predictions_.count + own.kept++] = candidate;
    if (op_.tightening < 1 && own.max_overlap > 0.5F) own.max_overlap *= op_.tightening;
    return true;
  }

  const Nms& op_;
  Predictions predictions_;
  Class* classes_;
  Candidate* kept_;
  Candidate* spare_;
  BoxBlock* blocks_;
};

/// Checks boxes [images, boxes, 4] and scores [images, classes, boxes], and returns the latter's
/// shape.
const Dims& CheckDensePredictions(const Operands& in) {
  const Value boxes = in.Float(Nms::kBoxes, 3);
  const Dims& shape = in.Float(Nms::kScores, 3).shape();
  Require<UnsupportedError>(boxes.dim(2).lower() <= 4, "polygons are not supported, but got {}",
                            boxes.type());
  in.RequireFloat(Nms::kBoxes, {shape[0], shape[2], 4}, "the boxes");
  return shape;
}

void RequireCountable(const View& scores) {
  Require<LimitError>(std::ranges::max(scores.shape) <= kMaxAxisSize,
                      "scores {} are too many to suppress", Listed(scores.shape));
}

}  // namespace

void Overlap::Visit(Fields& field) { field("inclusive", inclusive); }

float Overlap::operator()(const float* a, const float* b) const {
  // One test that nearly always holds is predicted, where one for each edge would not be.
  if (std::max({b[0] - a[2], a[0] - b[2], b[1] - a[3], a[1] - b[3]}) > 0) return 0;
  const float extra = inclusive ? 1 : 0;
  const auto area = [&](const float* box) {
    const bool is_inverted = box[2] < box[0] || box[3] < box[1];
    return is_inverted ? 0 : (box[2] - box[0] + extra) * (box[3] - box[1] + extra);
  };
  const float shared = (std::min(a[2], b[2]) - std::max(a[0], b[0]) + extra) *
                       (std::min(a[3], b[3]) - std::max(a[1], b[1]) + extra);
  return shared / (area(a) + area(b) - shared);
}

void Nms::Visit(Fields& field) {
  field("overlap", overlap);
  field("suppresses_empty", suppresses_empty);
  field("tightening", tightening);
  field("skipped_class", skipped_class);
  field("candidates_per_class", candidates_per_class);
  field("kept_per_class", kept_per_class);
  field("kept_per_image", kept_per_image);
  field("order", order);
}

std::vector<TensorType> Nms::Infer(const Operands& in) const {
  Require(std::min(candidates_per_class, kept_per_image) >= 0,
          "the limits {} and {} on boxes must not be negative", candidates_per_class,
          kept_per_image);
  in.RequireFloat(kMinScore, {}, "the threshold on scores");
  in.RequireFloat(kMaxOverlap, {}, "the threshold on overlap");
  const Dim per_class = Min(in.sizes().RequireAtLeast(kept_per_class, 0, "the boxes per class"),
                            candidates_per_class);
  Dim images;
  Dim room;
  if (const Value ends = in.Optional(kEnds)) {
    Require(ends.dtype() == DType::kInt64 && ends.rank() == 1,
            "the images' ends must be an int64 vector, got {}", ends.type());
    const Dims& shape = in.Float(kScores, 2).shape();
    in.RequireFloat(kBoxes, {shape[0], shape[1], 4}, "the boxes");
    images = ends.dim(0);
    room = shape[0] * shape[1];
  } else {
    const Dims& shape = CheckDensePredictions(in);
    images = shape[0];
    room = images * shape[1] * Min(shape[2], per_class);
  }
  if (kept_per_image < kUnlimited) room = Min(room, images * kept_per_image);
  return {{DType::kFloat32, {room, 6}}, {DType::kInt64, {room, 3}}, {DType::kInt64, {images}}};
}

void Nms::Reference(const Call& call) const {
  const View boxes = call.inputs[kBoxes];
  const View scores = call.inputs[kScores];
  const int64_t images = call.outputs[2].size();
  const int64_t classes = scores.shape[1];
  const bool is_ragged = static_cast<bool>(call.Optional(kEnds));
  const std::span row_ends(call.Optional(kEnds).as<int64_t>(), is_ragged ? images : 0);
  RequireCountable(scores);
  Require<InputError>(
      row_ends.empty() || (row_ends.front() >= 0 && std::ranges::is_sorted(row_ends) &&
                           row_ends.back() == scores.shape[0]),
      "the boxes of the images do not add up to the {} that there are", scores.shape[0]);
  const auto first_row = [&](int64_t image) {
    return is_ragged && image > 0 ? row_ends[image - 1] : 0;
  };
  const auto predictions_of = [&](int64_t image) -> Predictions {
    if (!is_ragged) return DensePredictions(boxes, scores, image);
    const int64_t first = first_row(image) * classes;
    return {classes,
            row_ends[image] - first_row(image),
            scores.as() + first,
            1,
            classes,
            boxes.as() + first * 4,
            true};
  };
  float* scratch =
      call.workers.SharedScratch(Selection::ScratchFloats(images, classes, scores.size()));
  const auto selection_of = [&](int64_t image) {
    const Predictions predictions = predictions_of(image);
    const int64_t earlier_scores = predictions.scores - scores.as();
    return Selection(*this, predictions,
                     scratch + Selection::ScratchFloats(image, classes, earlier_scores));
  };
  call.workers.For(images, 0, [&](int64_t image, float*) {
    selection_of(image).Select(*call.inputs[kMinScore].as(), *call.inputs[kMaxOverlap].as(),
                               call.parameters[0]);
  });

  float* detection = call.outputs[0].as();
  auto* source = call.outputs[1].as<int64_t>();
  int64_t total = 0;
  for (int64_t image = 0; image < images; ++image) {
    const Predictions predictions = predictions_of(image);
    const std::span<const Candidate> results = selection_of(image).Results();
    for (const Candidate& result : results) {
      *detection++ = static_cast<float>(result.label);
      *detection++ = result.score;
      detection = std::copy_n(predictions.Box(result), 4, detection);
      *source++ = image;
      *source++ = result.label;
      *source++ = result.box + first_row(image);
    }
    total += std::ssize(results);
    call.outputs[2].as<int64_t>()[image] = total;
  }
  std::fill(detection, call.outputs[0].as() + call.outputs[0].size(), 0.0F);
  std::fill(source, call.outputs[1].as<int64_t>() + call.outputs[1].size(), 0);
}

void DecayScores::Visit(Fields& field) {
  field("overlap", overlap);
  field("min_score", min_score);
  field("skipped_class", skipped_class);
  field("candidates_per_class", candidates_per_class);
  field("gaussian", gaussian);
  field("sharpness", sharpness);
}

TensorType DecayScores::Infer(const Operands& in) const {
  Require(candidates_per_class >= 0, "the limit {} on boxes must not be negative",
          candidates_per_class);
  return {DType::kFloat32, CheckDensePredictions(in)};
}

void DecayScores::Reference(const Call& call) const {
  /// A candidate's box, and its largest overlap with a better one.
  struct Seen {
    std::array<float, 4> box;
    float overlap;
  };

  const View scores = call.inputs[Nms::kScores];
  RequireCountable(scores);
  const int64_t classes = scores.shape[1];
  const int64_t count = scores.shape[2];
  const int64_t limit = std::min(count, candidates_per_class);
  const auto decay_class = [&](int64_t task, float* scratch) {
    float* decayed = call.outputs[0].as() + task * count;
    std::fill_n(decayed, count, -INFINITY);
    if (task % classes == skipped_class) return;
    Predictions one = DensePredictions(call.inputs[Nms::kBoxes], scores, task / classes);
    one.scores += task % classes * count;
    one.classes = 1;
    auto* seen = reinterpret_cast<Seen*>(scratch);
    const auto all = [](int64_t) { return true; };
    Ranking ranking(one, min_score, limit, reinterpret_cast<Candidate*>(seen + limit), all);
    for (int64_t i = 0; i < limit; ++i) {
      const Candidate* candidate = ranking.Next();
      if (candidate == nullptr) break;
      Seen own = {};
      std::copy_n(one.Box(*candidate), 4, own.box.begin());
      float factor = 1;
      for (const Seen& better : std::span(seen, i)) {
        const float x = overlap(own.box.data(), better.box.data());
        if (x == 0 && sharpness >= 0) continue;  // It could only raise the score.
        own.overlap = std::max(own.overlap, x);
        factor = std::min(factor,
                          gaussian ? std::exp((better.overlap * better.overlap - x * x) * sharpness)
                                   : (1 - x) / (1 - better.overlap));
      }
      seen[i] = own;
      decayed[candidate->box] = candidate->score * factor;
    }
  };
  call.workers.For(scores.shape[0] * classes,
                   limit * kFloatsIn<Seen> + count * kFloatsIn<Candidate>, decay_class);
}

}  // namespace proa::core
