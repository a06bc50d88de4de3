#include <cmath>

#include "formats/paddle/activations.h"
#include "formats/paddle/converters.h"
#include "formats/paddle/operands.h"
#include "ops/beams.h"
#include "ops/compose_broadcasting.h"
#include "ops/compose_sequence.h"
#include "ops/products.h"

// The fused operators of language models, and their decoder. Each is spelled out here, and the
// optimizer fuses it again in its own way.

namespace proa::core::paddle {
namespace {

constexpr float kEpsilon = 1e-5F;

/// The term is optional.
Value PlusAny(GraphBuilder& b, Value x, Value term) {
  return term ? compose::Add(b, x, compose::CastTo(b, term, x.dtype())) : x;
}

/// The bias is optional.
Value Projected(GraphBuilder& b, Value x, Value weights, Value bias) {
  if (bias) bias = compose::Flatten(b, bias, 0, -1);
  return PlusAny(b, compose::MatrixProduct(b, x, weights), bias);
}

/// What dropout leaves at inference, given the names of its attributes.
Value Kept(Site& op, GraphBuilder& b, Value x, std::string_view rate, std::string_view mode) {
  const double dropped = op.Double(rate, 0.5);
  if (dropped != 0) op.Expect("is_test", 1);
  const bool upscaled =
      op.Choice(mode, {"downgrade_in_infer", "upscale_in_train"}) == "upscale_in_train";
  return upscaled ? x : idioms::Times(b, x, 1 - dropped);
}

/// The names of a layer norm's operands and attribute, within a larger operator.
struct NormSlots {
  std::string_view scale;
  std::string_view bias;
  std::string_view epsilon;
};

Value Normalized(Site& op, GraphBuilder& b, Value x, const NormSlots& slots, int64_t axis = -1) {
  return compose::LayerNormFrom(b, x, axis, op.Optional(slots.scale), op.Optional(slots.bias),
                                op.Float(slots.epsilon, kEpsilon));
}

/// x + block(x), with a layer norm before the block or else after the sum.
Value ResidualBlock(Site& op, GraphBuilder& b, const NormSlots& before, const NormSlots& after,
                    FunctionRef<Value(Value)> block) {
  op.Expect("ring_id", -1);  // Any other shares the weights between devices.
  const bool norms_first = op.Flag("pre_layer_norm");
  const NormSlots& unused = norms_first ? after : before;
  op.IgnoreInput(unused.scale);
  op.IgnoreInput(unused.bias);
  op.Ignore({unused.epsilon});
  const Value x = op.Input("X");
  Value y = block(norms_first ? Normalized(op, b, x, before) : x);
  if (op.Flag("add_residual", true)) y = compose::Add(b, x, y);
  return norms_first ? y : Normalized(op, b, y, after);
}

/// Scores to add, which hide from each query the keys after it. The last query sees them all.
Value CausalMask(GraphBuilder& b, const Dim& queries, const Dim& keys, DType dtype) {
  const Value hidden = compose::Fill(b, {queries, keys}, -INFINITY, dtype);
  return compose::Triangle(b, hidden, true, keys - queries + 1);
}

/// [B, S, 3 * H * D] as the query, key and value of Attention.
Values SplitHeads(GraphBuilder& b, Value packed, const Dim& heads) {
  const Dim width = FloorDiv(packed.dim(-1), 3);
  Values parts = compose::Split(b, packed, -1, Dims(3, width));
  for (Value& part : parts) {
    part = compose::Reshaped(b, part, {part.dim(0), part.dim(1), heads, FloorDiv(width, heads)});
  }
  return parts;
}

float InverseRoot(GraphBuilder& b, const Dim& head_size) {
  return static_cast<float>(1 / std::sqrt(PinnedSize(b, head_size, "the size of a head")));
}

void ConvertFusedAttention(Site& op, GraphBuilder& b) {
  op.Ignore({"attn_dropout_fix_seed", "attn_dropout_seed", "dropout_fix_seed", "dropout_seed"});
  Value weights = op.Input("QKVW");
  Dim heads = op.Int("num_heads", -1);
  if (!op.Flag("transpose_qkv_wb")) {
    heads = weights.dim(1);  // They are [3, H, D, E], and not [E, 3 * H * D].
    weights = idioms::MatrixTransposed(b, idioms::AsMatrix(b, weights, -1));
  }
  const auto attend = [&](Value x) {
    Values operands = SplitHeads(b, Projected(b, x, weights, op.Optional("QKVBias")), heads);
    const Attention attention = {InverseRoot(b, operands[0].dim(-1))};
    operands.push_back(op.Optional("SrcMask"));
    Value y = compose::Flatten(b, b.Apply(attention, std::move(operands)), 2, 3);
    y = Kept(op, b, y, "attn_dropout_rate", "attn_dropout_implementation");
    y = Projected(b, y, op.Input("OutLinearW"), op.Optional("OutLinearBias"));
    return Kept(op, b, y, "dropout_rate", "dropout_implementation");
  };
  op.SetOutput("Y", ResidualBlock(op, b, {"LnScale", "LnBias", "epsilon"},
                                  {"Ln2Scale", "Ln2Bias", "ln_epsilon"}, attend));
}

void ConvertFusedFeedForward(Site& op, GraphBuilder& b) {
  op.Ignore({"dropout1_fix_seed", "dropout1_seed", "dropout2_fix_seed", "dropout2_seed"});
  op.IgnoreInput("Dropout1Seed");
  op.IgnoreInput("Dropout2Seed");
  const auto feed_forward = [&](Value x) {
    x = Projected(b, x, op.Input("Linear1Weight"), op.Optional("Linear1Bias"));
    x = Activated(b, x, op.Text("act_method", "gelu"));
    x = Kept(op, b, x, "dropout1_rate", "dropout1_implementation");
    x = Projected(b, x, op.Input("Linear2Weight"), op.Optional("Linear2Bias"));
    return Kept(op, b, x, "dropout2_rate", "dropout2_implementation");
  };
  op.SetOutput(ResidualBlock(op, b, {"Ln1Scale", "Ln1Bias", "ln1_epsilon"},
                             {"Ln2Scale", "Ln2Bias", "ln2_epsilon"}, feed_forward));
}

void ConvertMultiheadMatmul(Site& op, GraphBuilder& b) {
  op.Expect("transpose_Q", 0);
  op.Expect("transpose_K", 1);
  op.Expect("transpose_V", 0);
  const Value weights = idioms::AsMatrix(b, op.Input("W"), 1);
  const Value packed = Projected(b, op.Input("Input"), weights, op.Input("Bias"));
  Values operands = SplitHeads(b, packed, op.Int("head_number", 1));
  operands.push_back(op.Optional("BiasQK"));
  const Value heads = b.Apply(Attention{op.Float("alpha", 1)}, std::move(operands));
  op.SetOutput(compose::Flatten(b, heads, 2, 3));
}

/// Several heads of the query may share one of the key and the value.
void ConvertFlashAttention(Site& op, GraphBuilder& b) {
  op.Ignore({"return_softmax", "rng_name"});
  op.IgnoreInput("fixed_seed_offset");
  if (op.Double("dropout", 0) != 0) op.Expect("is_test", 1);
  const Value query = op.Input("q");
  const auto per_head = [&](Value shared) {
    const Dim sharers = FloorDiv(PinnedSize(b, query.dim(2), "the number of heads"),
                                 PinnedSize(b, shared.dim(2), "the number of heads"));
    return compose::EachRepeated(b, shared, 2, sharers);
  };
  const Value key = per_head(op.Input("k"));
  Value mask = op.Optional("attn_mask");
  if (op.Flag("causal")) {
    mask = PlusAny(b, CausalMask(b, query.dim(1), key.dim(1), query.dtype()), mask);
  }
  const Attention attention = {InverseRoot(b, query.dim(-1))};
  op.SetOutput("out", b.Apply(attention, {query, key, per_head(op.Input("v")), mask}));
}

/// A scale that is not positive stands for the usual one.
void ConvertMemoryEfficientAttention(Site& op, GraphBuilder& b) {
  op.Ignore({"max_seqlen_k", "max_seqlen_q"});  // They concern packed sequences, which are refused.
  op.IgnoreInput("max_seqlen_k");
  op.IgnoreInput("max_seqlen_q");
  if (op.Double("dropout_p", 0) != 0) op.Expect("is_test", 1);
  const Value query = op.Input("query");
  const Value key = op.Input("key");
  Value mask = op.Optional("bias");
  if (op.Flag("causal")) {
    b.sizes().RequireEqual(key.dim(1), query.dim(1), "the number of keys of causal attention");
    mask = PlusAny(b, CausalMask(b, query.dim(1), key.dim(1), query.dtype()), mask);
  }
  const float scale = op.Float("scale", -1);
  const Attention attention = {scale > 0 ? scale : InverseRoot(b, query.dim(-1))};
  op.SetOutput("output", b.Apply(attention, {query, key, op.Input("value"), mask}));
}

void ConvertMaskedSoftmax(Site& op, GraphBuilder& b) {
  op.SetOutput(compose::SoftmaxOver(b, PlusAny(b, op.Input("X"), op.Input("Mask")), -1));
}

void ConvertCausalSoftmax(Site& op, GraphBuilder& b) {
  const Value x = op.Input("X");
  const Value mask = CausalMask(b, x.dim(-2), x.dim(-1), x.dtype());
  op.SetOutput(compose::SoftmaxOver(b, compose::Add(b, x, mask), -1));
}

void ConvertGemmEpilogue(Site& op, GraphBuilder& b) {
  Value x = op.Input("X");
  Value y = op.Input("Y");
  if (op.Flag("trans_x")) x = idioms::MatrixTransposed(b, x);
  if (op.Flag("trans_y")) y = idioms::MatrixTransposed(b, y);
  const Value sums = Projected(b, x, y, op.Input("Bias"));
  const std::string_view activation = op.Text("activation", "none");
  // cuBLASLt, which computes this for Paddle, has only the approximate GELU.
  op.SetOutput(activation == "gelu" ? compose::Mapped(b, Unary::Fn::kGeluTanh, sums)
                                    : Activated(b, sums, activation));
}

void ConvertSkipLayerNorm(Site& op, GraphBuilder& b) {
  op.Ignore({"begin_norm_axis"});  // Paddle's kernel takes the last axis, whatever this says.
  const Value sum = compose::Add(b, op.Input("X"), op.Input("Y"));
  op.SetOutput(Normalized(op, b, sum, {"Scale", "Bias", "epsilon"}));
}

void ConvertEmbeddingLayerNorm(Site& op, GraphBuilder& b) {
  const Values tables = op.Inputs("Embs");
  Values rows = op.Inputs("Ids");
  Require(rows.size() == tables.size(), "there are {} lists of ids for {} tables", rows.size(),
          tables.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    const Value ids = rows[i].rank() == 3 ? compose::Squeeze(b, rows[i], {2}) : rows[i];
    rows[i] = b.Apply(Gather{.wraps = false}, {tables[i], ids});
  }
  const Value sum = idioms::Accumulated(b, Binary::Fn::kAdd, rows);
  op.SetOutput(Normalized(op, b, sum, {"Scale", "Bias", "epsilon"}));
}

void ConvertLinearLayerNorm(Site& op, GraphBuilder& b) {
  const Value rows = compose::Flatten(b, op.Input("X"), op.Int("x_num_col_dims", 1), -1);
  const Value sums = Projected(b, rows, op.Input("W"), op.Optional("Bias0"));
  const Value y =
      compose::Add(b, Activated(b, sums, op.Text("activation_type", "")), op.Input("Y"));
  op.SetOutput(Normalized(op, b, y, {"Scale", "Bias1", "epsilon"}, op.Int("begin_norm_axis", 1)));
}

void ConvertDropoutLayerNorm(Site& op, GraphBuilder& b) {
  op.Ignore({"dropout_fix_seed", "dropout_seed"});
  const Value biased = PlusAny(b, op.Input("X"), op.Optional("Bias"));
  const Value kept = Kept(op, b, biased, "dropout_rate", "dropout_implementation");
  const Value sum = compose::Add(b, op.Input("Residual"), kept);
  op.SetOutput("Y", Normalized(op, b, sum, {"LnScale", "LnBias", "ln_epsilon"}));
}

void ConvertDropoutAdd(Site& op, GraphBuilder& b) {
  op.Ignore({"fix_seed", "seed"});
  op.IgnoreInput("seed_tensor");
  op.SetOutput("out", compose::Add(b, Kept(op, b, op.Input("x"), "p", "mode"), op.Input("y")));
}

/// x + bias + residual, which is a result of its own, and the operand of a normalization.
Value ResidualSum(Site& op, GraphBuilder& b) {
  Require<UnsupportedError>(op.Double("quant_scale", -1) <= 0, "quant_scale is not supported");
  op.Ignore({"quant_max_bound", "quant_min_bound", "quant_round_type"});
  const double weight = op.Double("residual_alpha", 1);
  Value sum = PlusAny(b, op.Input("x"), op.Optional("bias"));
  if (const Value residual = op.Optional("residual")) {
    sum = compose::Add(b, sum, idioms::Times(b, residual, weight));
  }
  op.SetOutput("residual_out", sum);
  return sum;
}

void ConvertResidualLayerNorm(Site& op, GraphBuilder& b) {
  const Value sum = ResidualSum(op, b);
  const Value normalized =
      Normalized(op, b, sum, {"norm_weight", "norm_bias", "epsilon"}, op.Int("begin_norm_axis"));
  // With neither of its vectors, the operator only adds.
  op.SetOutput("out", op.Optional("norm_weight") || op.Optional("norm_bias") ? normalized : sum);
}

/// Over the axes from `first_axis` on. The weight and the bias are optional.
Value RmsNormalized(Site& op, GraphBuilder& b, Value x, int64_t first_axis, Value weight,
                    Value bias) {
  const Value rows = b.Widened(compose::Flatten(b, x, first_axis, -1));
  const Value power =
      compose::Reduced(b, compose::Mul(b, rows, rows), Reduce::Fn::kMean, {-1}, true);
  const Value rms =
      compose::Mapped(b, Unary::Fn::kSqrt, idioms::Plus(b, power, op.Double("epsilon")));
  Value y = compose::Div(b, rows, rms);
  if (weight)
    y = compose::Mul(b, y, compose::CastTo(b, compose::Flatten(b, weight, 0, -1), y.dtype()));
  return compose::Reshaped(b, compose::CastTo(b, PlusAny(b, y, bias), x.dtype()), x.shape());
}

void ConvertRmsNorm(Site& op, GraphBuilder& b) {
  if (op.Has("normalized_shape")) {
    // Paddle 3.3 gave the name to a plain operator, whose second operand is the weight.
    const int64_t first_axis = -std::ssize(op.Ints("normalized_shape"));
    return op.SetOutput("out",
                        RmsNormalized(op, b, op.Input("x"), first_axis, op.Optional("bias"), {}));
  }
  const Value sum = ResidualSum(op, b);
  op.SetOutput("out", RmsNormalized(op, b, sum, op.Int("begin_norm_axis"), op.Input("norm_weight"),
                                    op.Optional("norm_bias")));
}

/// The tokens of each beam that a search ended with.
void ConvertGatherTree(Site& op, GraphBuilder& b) {
  const Value parents = compose::CastTo(b, op.Input("Parents"), DType::kInt64);
  op.SetOutput(compose::TakeAlongAxis(b, op.Input("Ids"), b.Apply(BeamHistory(), {parents}), 2));
}

/// With tags for the two ends, the last row of the transitions scores the first tag, and the row
/// before it the last tag. The paths are as long as the longest sequence.
void ConvertViterbiDecode(Site& op, GraphBuilder& b) {
  const Value transitions = op.Input("Transition");
  const Value lengths =
      compose::CastTo(b, compose::Flatten(b, op.Input("Length"), 0, -1), DType::kInt64);
  const bool has_ends = op.Flag("include_bos_eos_tag", true);
  const auto row = [&](int64_t index) {
    if (!has_ends) return compose::Fill(b, {transitions.dim(0)}, 0, transitions.dtype());
    return compose::Take(b, transitions, b.Scalar(static_cast<double>(index), DType::kInt64), 0);
  };
  const auto [scores, paths] =
      compose::BestPaddedPaths(b, op.Input("Input"), {transitions, row(-1), row(-2)}, lengths);
  op.SetOutput("Scores", scores);
  op.SetOutput("Path", compose::Sliced(b, paths, 1, 0, compose::LongestOf(b, lengths)));
}

}  // namespace

Family TransformerConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"flash_attn", ConvertFlashAttention},
      {"fused_attention", ConvertFusedAttention},
      {"fused_bias_dropout_residual_layer_norm", ConvertDropoutLayerNorm},
      {"fused_bias_residual_layernorm", ConvertResidualLayerNorm},
      {"fused_dropout_add", ConvertDropoutAdd},
      {"fused_embedding_eltwise_layernorm", ConvertEmbeddingLayerNorm},
      {"fused_fc_elementwise_layernorm", ConvertLinearLayerNorm},
      {"fused_feedforward", ConvertFusedFeedForward},
      {"fused_gemm_epilogue", ConvertGemmEpilogue},
      {"fused_softmax_mask", ConvertMaskedSoftmax},
      {"fused_softmax_mask_upper_triangle", ConvertCausalSoftmax},
      {"gather_tree", ConvertGatherTree},
      {"memory_efficient_attention", ConvertMemoryEfficientAttention},
      {"multihead_matmul", ConvertMultiheadMatmul},
      {"rms_norm", ConvertRmsNorm},
      {"skip_layernorm", ConvertSkipLayerNorm},
      {"viterbi_decode", ConvertViterbiDecode},
  };
  return kTable;
}

Signatures TransformerSignatures() {
  static constexpr std::string_view kResidualNorm = "x bias residual norm_weight norm_bias";
  static constexpr PirSignature kTable[] = {
      {"flash_attn", "flash_attn", "q k v fixed_seed_offset attn_mask", "", "out"},
      {"fused_attention", "fused_attention",
       "X LnScale LnBias QKVW QKVBias CacheKV SrcMask OutLinearW OutLinearBias Ln2Scale Ln2Bias",
       "", "0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 CacheKVOut Y"},
      {"fused_bias_dropout_residual_layer_norm", "fused_bias_dropout_residual_layer_norm",
       "X Residual Bias LnScale LnBias", "", "Y"},
      {"fused_bias_residual_layernorm", "fused_bias_residual_layernorm", kResidualNorm, "",
       "out residual_out"},
      {"fused_dropout_add", "fused_dropout_add", "x y seed_tensor", "", "out"},
      {"fused_embedding_eltwise_layernorm", "fused_embedding_eltwise_layernorm",
       "Ids Embs Bias Scale"},
      {"fused_fc_elementwise_layernorm", "fused_fc_elementwise_layernorm",
       "X W Y Bias0 Scale Bias1"},
      {"fused_feedforward", "fused_feedforward",
       "X Dropout1Seed Dropout2Seed Linear1Weight Linear1Bias Linear2Weight Linear2Bias Ln1Scale "
       "Ln1Bias Ln2Scale Ln2Bias",
       "dropout1_prob dropout1_rate dropout2_prob dropout2_rate dropout1_seed_val dropout1_seed "
       "dropout2_seed_val dropout2_seed"},
      {"fused_gemm_epilogue", "fused_gemm_epilogue", "X Y Bias"},
      {"fused_rms_norm_quant", "rms_norm", kResidualNorm, "", "out residual_out"},
      {"fused_softmax_mask", "fused_softmax_mask", "X Mask"},
      {"fused_softmax_mask_upper_triangle"},
      {"gather_tree", "gather_tree", "Ids Parents"},
      {"memory_efficient_attention", "memory_efficient_attention",
       "query key value bias cu_seqlens_q cu_seqlens_k causal_diagonal seqlen_k max_seqlen_q "
       "max_seqlen_k",
       "", "output"},
      {"multihead_matmul", "multihead_matmul", "Input W Bias BiasQK",
       "transpose_q transpose_Q transpose_k transpose_K transpose_v transpose_V"},
      {"rms_norm", "rms_norm", kResidualNorm, "", "out residual_out"},
      {"skip_layernorm", "skip_layernorm", "X Y Scale Bias"},
      {"viterbi_decode", "viterbi_decode", "Input Transition Length", "", "Scores Path"},
  };
  return kTable;
}

}  // namespace proa::core::paddle
