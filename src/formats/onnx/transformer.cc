#include <cmath>

#include "formats/onnx/converters.h"
#include "ops/layers.h"

// The building blocks of language models. Attention is spelled out, and the optimizer fuses it
// again wherever the scores are not an output.

namespace proa::core::onnx {
namespace {

/// [batch, heads, steps, size], from that or from [batch, steps, heads * size].
Value ByHead(Site& op, GraphBuilder& b, Value x, std::string_view count_attribute) {
  if (x.rank() == 4) {
    op.Ignore({count_attribute});
    return x;
  }
  Require(x.rank() == 3, "an input must have 3 or 4 axes, got {}", x.type());
  const int64_t heads = op.Int(count_attribute);
  Require(heads > 0, "{} must be positive, got {}", count_attribute, heads);
  const Dims shape = {x.dim(0), x.dim(1), heads, FloorDiv(x.dim(2), heads)};
  return compose::MoveAxis(b, compose::Reshaped(b, x, shape), 2, 1);
}

/// Undoes ByHead for a result of the same rank as `like`.
Value LaidOutLike(GraphBuilder& b, Value y, Value like) {
  if (like.rank() == 3) y = compose::Flatten(b, compose::MoveAxis(b, y, 1, 2), 2, 3);
  return b.Narrowed(y, like.dtype());
}

/// The keys or values of the past and of now, with a head for each of the queries'. Before they are
/// shared out, they are also an output.
Value Remembered(Site& op, GraphBuilder& b, size_t index, Value query) {
  Value x = ByHead(op, b, op.Input(index), "kv_num_heads");
  if (const Value past = op.Optional(index + 3)) x = compose::Concatenate(b, {past, x}, 2);
  op.SetOutput(index, x);
  const Dim sharing = FloorDiv(query.dim(1), x.dim(1));
  const Value copies =
      compose::Tiled(b, compose::Unsqueeze(b, b.Widened(x), {2}), {1, 1, sharing, 1, 1});
  return compose::Reshaped(b, copies, {query.dim(0), query.dim(1), x.dim(2), x.dim(3)});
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

Value ScaledScores(Site& op, GraphBuilder& b, Value query, Value key) {
  const Value products = compose::MatrixProduct(b, query, idioms::MatrixTransposed(b, key));
  if (op.Has("scale")) return idioms::Times(b, products, op.Float("scale"));
  const Value size = compose::CastTo(b, b.FromSizes({query.dim(3)}), query.dtype());
  return compose::Div(b, products, compose::Mapped(b, Unary::Fn::kSqrt, size));
}

void ConvertAttention(Site& op, GraphBuilder& b) {
  op.Ignore({"softmax_precision"});  // It is never below float32 here.
  const Value query = ByHead(op, b, b.Widened(op.Input(0)), "q_num_heads");
  const Value key = Remembered(op, b, 1, query);
  const Value value = Remembered(op, b, 2, query);

  const Value scores = ScaledScores(op, b, query, key);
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

void ConvertRotaryEmbedding(Site& op, GraphBuilder& b) {
  const Value x = ByHead(op, b, b.Widened(op.Input(0)), "num_heads");
  const int64_t given = op.Int("rotary_embedding_dim", 0);
  const Dim pairs = FloorDiv(given != 0 ? given : x.dim(3), 2);
  const auto table = [&](size_t index) {
    const Value positions = op.Optional(3);
    const Value rows =
        positions ? compose::Take(b, op.Input(index), positions, 0) : op.Input(index);
    b.sizes().RequireEqual(rows.dim(-1), pairs, "the number of angles");
    return compose::Unsqueeze(b, b.Widened(rows), {-3});
  };
  const Value cos = table(1);
  const Value sin = table(2);

  // The two members of a pair are neighbours, or else lie half of the rotated part apart.
  const bool interleaved = op.Flag("interleaved");
  const int64_t step = interleaved ? 2 : 1;
  const Value real = compose::Sliced(b, x, 3, 0, pairs * step, step);
  const Value imaginary = compose::Sliced(b, x, 3, interleaved ? 1 : pairs, pairs * 2, step);
  const Values turned = {
      compose::Sub(b, compose::Mul(b, real, cos), compose::Mul(b, imaginary, sin)),
      compose::Add(b, compose::Mul(b, real, sin), compose::Mul(b, imaginary, cos))};
  Value y = compose::Flatten(b, compose::Stack(b, turned, interleaved ? 4 : 3), 3, 4);
  if (pairs * 2 != x.dim(3)) {
    y = compose::Concatenate(b, {y, compose::Sliced(b, x, 3, pairs * 2, kMaxAxisSize)}, 3);
  }
  op.SetOutput(LaidOutLike(b, compose::Reshaped(b, y, x.shape()), op.Input(0)));
}

void ConvertCausalConvWithState(Site& op, GraphBuilder& b) {
  const Value x = op.Input(0);
  const Value weights = op.Input(1);
  Require(x.rank() == 3 && weights.rank() == 3, "cannot convolve {} with {}", x.type(),
          weights.type());
  const int64_t dilation = op.Int("dilation", 1);
  const std::optional<int64_t> taps = weights.dim(2).constant();
  Require<UnsupportedError>(taps.has_value(), "weights {} of a varying size are not supported",
                            weights.type());
  Require(*taps > 0 && dilation > 0, "{} taps at dilation {} are no filter", *taps, dilation);
  const Dim history = Dim(*taps - 1) * dilation;
  const Dims state_shape = {x.dim(0), x.dim(1), history};
  const Value given = op.Optional(3);
  const Value state = given ? compose::Reshaped(b, given, state_shape)
                            : compose::Fill(b, state_shape, 0, x.dtype());
  const Value all = compose::Concatenate(b, {state, x}, 2);
  op.SetOutput(1, compose::Split(b, all, 2, {x.dim(2), history})[1]);

  const Value filters = compose::Reshaped(b, weights, {x.dim(1), 1, 1, *taps});
  Conv conv = {.window = {.x = {.size = *taps, .dilation = dilation}},
               .groups = weights.dim(0).constant().value_or(0)};
  if (op.Choice("activation", {"none", "silu", "swish"}) != "none")
    conv.epilogue = {{Unary::Fn::kSwish}};
  const Value image = compose::Unsqueeze(b, compose::ToChannelsLast(b, all), {1});
  const Values operands = {image, compose::ConvWeights(b, filters), op.Optional(2)};
  if (x.dim(2) == 0) return op.SetOutput(x);
  const Value y = b.Apply(conv, operands);
  op.SetOutput(compose::ToChannelsFirst(b, compose::Squeeze(b, y, {1})));
}

}  // namespace

Family TransformerConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"Attention", ConvertAttention},
      {"CausalConvWithState", ConvertCausalConvWithState},
      {"RotaryEmbedding", ConvertRotaryEmbedding},
  };
  return kTable;
}

}  // namespace proa::core::onnx
