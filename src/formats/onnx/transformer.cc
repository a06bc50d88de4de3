#include "formats/onnx/converters.h"
#include "formats/onnx/heads.h"
#include "ops/flow.h"
#include "ops/layers.h"

// The building blocks of language models, other than attention by softmax.

namespace proa::core::onnx {
namespace {

/// The operands of linear attention, each as [batch, heads, steps, size]. The last two are
/// optional.
struct Tokens {
  Value query;
  Value key;
  Value value;
  Value decay;
  Value rate;
};

Tokens TokensOf(Site& op, GraphBuilder& b) {
  const auto split = [&](size_t index, int64_t heads) {
    return SplitIntoHeads(b, b.Widened(op.Input(index)), heads);
  };
  const int64_t key_heads = op.Int("kv_num_heads");
  const int64_t given = op.Int("v_num_heads", 0);
  const int64_t heads = given != 0 ? given : key_heads;
  Tokens tokens = {split(0, op.Int("q_num_heads")), Shared(b, split(1, key_heads), heads),
                   split(2, heads)};
  if (given != 0) tokens.query = Shared(b, tokens.query, heads);
  const std::string_view rule =
      op.Choice("update_rule", {"gated_delta", "linear", "gated", "delta"});
  if (rule.starts_with("gated"))
    tokens.decay = compose::Mapped(b, Unary::Fn::kExp, split(4, heads));
  if (rule.ends_with("delta")) tokens.rate = split(5, op.Input(5).dim(-1) == 1 ? 1 : heads);
  return tokens;
}

/// Each head's state is a matrix that maps keys to values. A token corrects it, and then queries
/// it.
void ConvertLinearAttention(Site& op, GraphBuilder& b) {
  op.Ignore({"chunk_size"});  // A hint for speed.
  const Tokens all = TokensOf(op, b);
  const Dim& steps = all.query.dim(2);
  const Dims state_shape = {all.key.dim(0), all.key.dim(1), all.key.dim(3), all.value.dim(3)};
  const Dims answer_shape = {all.query.dim(0), all.query.dim(1), all.value.dim(3)};
  const auto per_step = [&](Dims shape) {
    shape.insert(shape.begin(), steps);
    return compose::Fill(b, std::move(shape), 0, all.query.dtype());
  };
  const Value past = op.Optional(3);
  Values initial = {past ? compose::Reshaped(b, b.Widened(past), state_shape)
                         : compose::Fill(b, state_shape, 0, all.query.dtype()),
                    per_step(answer_shape)};
  if (op.outputs().size() > 2) initial.push_back(per_step(state_shape));

  const auto take_token = [&](const Dim& step, Values carried) {
    const Value now = b.FromSizes({step});
    const auto row = [&](Value x) { return compose::Take(b, x, now, 2); };
    const auto column = [&](Value x) { return idioms::MatrixTransposed(b, row(x)); };
    Value state = all.decay ? compose::Mul(b, carried[0], column(all.decay)) : carried[0];
    Value change = row(all.value);
    if (all.rate) {
      change = compose::Sub(b, change, compose::MatrixProduct(b, row(all.key), state));
      change = compose::Mul(b, change, row(all.rate));
    }
    state = compose::Reshaped(b, compose::Add(b, state, compose::Mul(b, column(all.key), change)),
                              state_shape);
    // The queries that share a state are the rows of one matrix.
    const Dims grouped = {state_shape[0], state_shape[1], FloorDiv(answer_shape[1], state_shape[1]),
                          state_shape[2]};
    const Value answers =
        compose::MatrixProduct(b, compose::Reshaped(b, row(all.query), grouped), state);
    carried[0] = state;
    carried[1] =
        compose::PutSlices(b, carried[1], now, compose::Reshaped(b, answers, answer_shape));
    if (carried.size() > 2) carried[2] = compose::PutSlices(b, carried[2], now, state);
    return carried;
  };
  const Values results = BuildCountedLoop(b, steps, initial, take_token);

  const float scale = op.Float("scale", 0);
  const Value y =
      Tempered(b, results[1], scale != 0 ? std::optional(scale) : std::nullopt, all.query);
  op.SetOutput(0, LaidOutLike(b, compose::MoveAxis(b, y, 0, 2), op.Input(0)));
  const DType dtype = (past ? past : op.Input(0)).dtype();
  op.SetOutput(1, b.Narrowed(results[0], dtype));
  if (results.size() > 2)
    op.SetOutput(2, b.Narrowed(compose::MoveAxis(b, results[2], 0, 1), dtype));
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
      {"CausalConvWithState", ConvertCausalConvWithState},
      {"LinearAttention", ConvertLinearAttention},
      {"RotaryEmbedding", ConvertRotaryEmbedding},
  };
  return kTable;
}

}  // namespace proa::core::onnx
