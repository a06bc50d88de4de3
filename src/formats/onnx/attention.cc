#include <cmath>

#include "formats/onnx/converters.h"
#include "formats/onnx/heads.h"

// Attention is spelled out, and the optimizer fuses it again wherever the scores are not an output.

namespace proa::core::onnx {
namespace {

/// The keys or values of the past and of now, with a head for each of the queries'. Before they are
/// shared out, they are also an output.
Value Remembered(Site& op, GraphBuilder& b, size_t index, Value query) {
  Value x = ByHead(op, b, op.Input(index), "kv_num_heads");
  if (const Value past = op.Optional(index + 3)) x = compose::Concatenate(b, {past, x}, 2);
  op.SetOutput(index, x);
  return compose::Reshaped(b, Shared(b, b.Widened(x), query.dim(1)),
                           {query.dim(0), query.dim(1), x.dim(2), x.dim(3)});
}

/// Which keys each query may see, by their positions alone. Empty if it may see all.
Value VisibleKeys(Site& op, GraphBuilder& b, const Dim& queries, const Dim& keys) {
  Values conditions;
  const Value past = op.Optional(4);
  Value first_query = b.FromSizes({past ? past.dim(2) : 0});
  if (const Value given = op.Optional(6)) {
    const Value lengths = compose::AlignToAxis(b, given, 0, 4);
    conditions.push_back(
        compose::Compared(b, Compare::Fn::kLess, compose::Arange(b, keys), lengths));
    if (!past) first_query = compose::Sub(b, lengths, b.FromSizes({queries}));
  }
  const auto reach = [&](Compare::Fn fn, int64_t steps) {
    const Value own =
        compose::Add(b, compose::Unsqueeze(b, compose::Arange(b, queries), {1}), first_query);
    conditions.push_back(compose::Compared(b, fn, compose::Arange(b, keys),
                                           compose::Add(b, own, b.FromSizes({steps}))));
  };
  if (op.Flag("is_causal")) reach(Compare::Fn::kLessOrEqual, 0);
  if (const int64_t size = op.Int("left_window_size", -1); size >= 0)
    reach(Compare::Fn::kGreaterOrEqual, -size);
  if (const int64_t size = op.Int("right_window_size", -1); size >= 0) {
    reach(Compare::Fn::kLessOrEqual, std::min(size, kMaxSignedSymbol));
  }
  return conditions.empty() ? Value() : idioms::Accumulated(b, Binary::Fn::kAnd, conditions);
}

/// What is added to the scores. Empty if nothing is.
Value BiasFor(Site& op, GraphBuilder& b, Value scores) {
  const Value zero = b.Scalar(0, scores.dtype());
  const Value hidden = b.Scalar(-INFINITY, scores.dtype());
  Value bias = op.Optional(3);
  if (bias) {
    bias = bias.dtype() == DType::kBool ? compose::Select(b, bias, zero, hidden)
                                        : compose::CastTo(b, bias, scores.dtype());
    // A mask may stop short of the last keys.
    Dims shape = bias.shape();
    Dims after(bias.rank(), 0);
    const Dim missing = scores.dim(3) - bias.dim(-1);
    after.back() = b.sizes().RequireAtLeast(missing, 0, "the number of keys past the mask");
    shape.back() = scores.dim(3);
    bias = compose::Padded(b, bias, Pad::Mode::kConstant, Dims(bias.rank(), 0), after, hidden);
    bias = compose::Reshaped(b, bias, shape);
    b.sizes().RequireBroadcastsTo(shape, scores.shape());
  }
  const Value visible = VisibleKeys(op, b, scores.dim(2), scores.dim(3));
  return visible ? compose::Select(b, visible, bias ? bias : zero, hidden) : bias;
}

void ConvertAttention(Site& op, GraphBuilder& b) {
  op.Ignore({"softmax_precision"});  // It is never below float32 here.
  const Value query = ByHead(op, b, b.Widened(op.Input(0)), "q_num_heads");
  const Value key = Remembered(op, b, 1, query);
  const Value value = Remembered(op, b, 2, query);

  const Value scores =
      Tempered(b, compose::MatrixProduct(b, query, idioms::MatrixTransposed(b, key)),
               op.Has("scale") ? std::optional(op.Float("scale")) : std::nullopt, query);
  Value capped = scores;
  if (const double cap = op.Float("softcap", 0); cap > 0) {
    capped = idioms::Times(
        b, compose::Mapped(b, Unary::Fn::kTanh, idioms::Times(b, scores, 1 / cap)), cap);
  }
  const Value bias = BiasFor(op, b, scores);
  const Value biased = bias ? compose::Add(b, capped, bias) : capped;
  const Value weights = compose::SoftmaxOver(b, biased, -1);
  // A query that sees no key gets zeros.
  const auto guarded = [&](Value x) {
    if (!bias) return x;
    const Value best = compose::Reduced(b, bias, Reduce::Fn::kMax, {-1}, /*keep_axes=*/true);
    return compose::Select(b, compose::Compared(b, Compare::Fn::kEqual, best, -INFINITY),
                           b.Scalar(0, x.dtype()), x);
  };
  op.SetOutput(LaidOutLike(b, guarded(compose::MatrixProduct(b, weights, value)), op.Input(0)));

  const std::array stages = {scores, capped, biased, guarded(weights)};
  const int64_t stage = op.Int("qk_matmul_output_mode", 0);
  Require<UnsupportedError>(stage >= 0 && stage < std::ssize(stages),
                            "qk_matmul_output_mode = {} is not supported", stage);
  op.SetOutput(3, b.Narrowed(stages[stage], op.Input(0).dtype()));
}

/// What ONNX Runtime's operators add to the scores for a mask of lengths, or of ones and zeros.
Value PaddingBias(Site& op, GraphBuilder& b, Value mask, Value scores) {
  const Dims& shape = scores.shape();
  Value visible;
  if (mask.rank() == 1) {
    const Value lengths = compose::Reshaped(b, mask, {shape[0], 1, 1, 1});
    visible = compose::Compared(b, Compare::Fn::kLess, compose::Arange(b, shape[3], mask.dtype()),
                                lengths);
  } else {
    Require<UnsupportedError>(mask.rank() <= 3, "a mask of type {} is not supported", mask.type());
    const Dims stretched = {shape[0], 1, mask.rank() == 2 ? 1 : shape[2], shape[3]};
    visible = compose::Compared(b, Compare::Fn::kGreater, compose::Reshaped(b, mask, stretched), 0);
  }
  return compose::Select(b, visible, b.Scalar(0), b.Scalar(op.Float("mask_filter_value", -10000)));
}

/// The part that ONNX Runtime's two operators share. Input 5 of each is added to the scores.
void AttendWithMask(Site& op, GraphBuilder& b, Value query, Value key, Value value, Value mask) {
  op.Ignore({"mask_filter_value"});
  const auto batched = [&](Value x) {
    return compose::Reshaped(b, x, {query.dim(0), query.dim(1), x.dim(2), x.dim(3)});
  };
  const float scale = op.Float("scale", 0);
  Value scores =
      Tempered(b, compose::MatrixProduct(b, query, idioms::MatrixTransposed(b, batched(key))),
               scale != 0 ? std::optional(scale) : std::nullopt, query);
  Values biases;
  if (const Value given = op.Optional(5)) biases.push_back(b.Widened(given));
  if (mask) biases.push_back(PaddingBias(op, b, mask, scores));
  if (op.Flag("unidirectional")) {
    const Value hidden = compose::Fill(b, {query.dim(2), key.dim(2)}, -INFINITY);
    biases.push_back(compose::Triangle(b, hidden, /*upper=*/true, key.dim(2) - query.dim(2) + 1));
  }
  if (!biases.empty())
    scores = compose::Add(b, scores, idioms::Accumulated(b, Binary::Fn::kAdd, biases));
  const Value y = compose::MatrixProduct(b, compose::SoftmaxOver(b, scores, -1), batched(value));
  op.SetOutput(LaidOutLike(b, y, op.Input(0)));
}

void ConvertProjectedAttention(Site& op, GraphBuilder& b) {
  op.Expect("do_rotary", 0);
  op.Expect("past_present_share_buffer", 0);
  const Value weights = b.Widened(op.Input(1));
  Dims widths = idioms::ToDims(op.Ints("qkv_hidden_sizes"));
  if (widths.empty()) widths.assign(3, FloorDiv(weights.dim(1), 3));
  Require(widths.size() == 3, "qkv_hidden_sizes must hold 3 sizes, got {}", Listed(widths));
  const Value bias =
      op.Optional(2) ? b.Widened(op.Input(2)) : compose::Fill(b, {weights.dim(1)}, 0);
  Values parts = compose::Split(b, weights, 1, widths);
  const Values biases = compose::Split(b, bias, 0, widths);
  for (size_t i = 0; i < parts.size(); ++i) {
    const Value product = compose::MatrixProduct(b, b.Widened(op.Input(0)), parts[i]);
    parts[i] = SplitIntoHeads(b, compose::Add(b, product, biases[i]), op.Int("num_heads"));
  }
  AttendWithMask(op, b, parts[0], parts[1], parts[2], op.Optional(3));
}

void ConvertMultiHeadAttention(Site& op, GraphBuilder& b) {
  Require<UnsupportedError>(op.Input(0).rank() == 3 && op.Optional(1) && op.Optional(2),
                            "queries, keys and values in one input are not supported");
  Values parts = {b.Widened(op.Input(0)), b.Widened(op.Input(1)), b.Widened(op.Input(2))};
  if (const Value bias = b.Widened(op.Optional(3))) {
    Require<UnsupportedError>(parts[1].rank() == 3,
                              "a bias for keys that are split into heads is not supported");
    const Values biases =
        compose::Split(b, bias, 0, {parts[0].dim(2), parts[1].dim(2), parts[2].dim(2)});
    for (size_t i = 0; i < parts.size(); ++i) parts[i] = compose::Add(b, parts[i], biases[i]);
  }
  for (Value& part : parts) part = ByHead(op, b, part, "num_heads");
  for (const size_t i : {1, 2}) {
    if (const Value past = b.Widened(op.Optional(i + 5)))
      parts[i] = compose::Concatenate(b, {past, parts[i]}, 2);
    op.SetOutput(i, b.Narrowed(parts[i], op.Input(0).dtype()));
  }
  AttendWithMask(op, b, parts[0], parts[1], parts[2], op.Optional(4));
}

}  // namespace

Family AttentionConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"Attention", ConvertAttention},
      {"com.microsoft.Attention", ConvertProjectedAttention},
      {"com.microsoft.MultiHeadAttention", ConvertMultiHeadAttention},
  };
  return kTable;
}

}  // namespace proa::core::onnx
