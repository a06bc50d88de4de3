#include "formats/paddle/converters.h"
#include "ops/compose_sequence.h"
#include "ops/matching.h"

// The operators of search ranking and text matching. They read the first level of a LoD.

namespace proa::core::paddle {
namespace {

using namespace compose;

Ragged RaggedInput(Site& op, std::string_view slot = "X") {
  const Value x = op.Input(slot);
  Require(x.rank() == 2, "input {} must be a matrix, got {}", slot, x.type());
  return {x, op.Lod(slot).front()};
}

void SetRagged(Site& op, std::string_view slot, const Ragged& result) {
  op.SetOutput(slot, result.rows);
  op.SetLod(slot, {result.ends});
}

Value WithRelu(Site& op, GraphBuilder& b, Value x) {
  return op.Flag("fuse_relu") ? b.Apply(Unary::Relu(), {x}) : x;
}

void RequireSize(Site& op, GraphBuilder& b, std::string_view name, const Dim& actual) {
  if (op.Has(name)) b.sizes().RequireEqual(op.Int(name), actual, name);
}

/// x times the transpose of weights [..., K], with the leading axes of those joined.
Value Projected(GraphBuilder& b, Value x, Value weights) {
  return MatrixProduct(b, x, MoveAxis(b, Flatten(b, weights, 0, -2), 0, 1));
}

/// What training keeps of each step, as [20, L, H] in the order of the rows of `x`.
Value GrnnScratch(Site& op, GraphBuilder& b, Value x, Value hidden, Value position) {
  constexpr size_t kPlanes = 20;
  const Dims widths(3, hidden.dim(1));
  const Value rows_before = idioms::Plus(b, Arange(b, x.dim(0)), -1);
  const Value has_state = Compared(b, Compare::Fn::kGreater, position, 0);
  const Value before = RowsOr(b, hidden, rows_before, has_state, b.Scalar(0));
  const Values in = Split(b, Projected(b, x, op.Input("Wi")), 1, widths);
  const Values own = Split(b, Projected(b, before, op.Input("Wh")), 1, widths);
  const Value reset = Mapped(b, Unary::Fn::kSigmoid, Add(b, in[1], own[1]));
  const Value update = Mapped(b, Unary::Fn::kSigmoid, Add(b, in[2], own[2]));
  const Value candidate = Mapped(b, Unary::Fn::kTanh, Add(b, in[0], Mul(b, reset, own[0])));
  Values planes = {in[0], in[1], in[2], own[0], own[1], own[2], reset, update, candidate};
  planes.resize(kPlanes - 1, Fill(b, hidden.shape(), 0));
  planes.push_back(hidden);
  return Stack(b, std::move(planes), 0);
}

/// The by-products of search_grnn, which lay the rows out step by step, the longest sequence first.
void SetGrnnByProducts(Site& op, GraphBuilder& b, const Ragged& x, Value hidden) {
  const Value lengths = LengthsOf(b, x.ends);
  const Value by_length = Sorted(b, lengths, 0, /*descending=*/true).indices;
  op.SetOutput("idx_sorted_by_width", CastTo(b, by_length, DType::kInt32));
  op.SetLod("idx_sorted_by_width", {});

  const RowPlaces places = PlacesOf(b, x.ends, x.rows.dim(0));
  const Value rank = Rows(b, Sorted(b, by_length, 0).indices, places.sequence);
  const Value key = Add(b, Mul(b, places.position, b.FromSizes({x.ends.dim(0)})), rank);
  const Value by_step = Sorted(b, key, 0).indices;
  op.SetOutput("tmp_buffer",
               Take(b, GrnnScratch(op, b, x.rows, hidden, places.position), by_step, 1));
  op.SetLod("tmp_buffer", {});
  if (!op.IsWanted("layout_input")) return;
  const Value running =
      PutAlongAxis(b, Fill(b, {LongestOf(b, lengths)}, 0, DType::kInt64), places.position,
                   Fill(b, places.position.shape(), 1, DType::kInt64), 0, Merge::kAdd);
  SetRagged(op, "layout_input", {Rows(b, x.rows, by_step), EndsOf(b, running)});
}

void ConvertGrnn(Site& op, GraphBuilder& b) {
  const Ragged x = RaggedInput(op);
  const auto for_one_direction = [&](std::string_view slot) {
    const Value weights = op.Input(slot);
    Require(weights.rank() == 3, "{} must have 3 axes, got {}", slot, weights.type());
    return Unsqueeze(b, Flatten(b, weights, 0, 1), {0});
  };
  const Value hidden = ApplyRecurrent(b, x.rows,
                                      {.op = {.cell = Recurrent::Cell::kGru, .order = {1, 2, 0}},
                                       .input_weights = for_one_direction("Wi"),
                                       .recurrent_weights = for_one_direction("Wh"),
                                       .lengths = x.ends})[0];
  RequireSize(op, b, "num_input", x.rows.dim(1));
  RequireSize(op, b, "num_hidden", hidden.dim(1));
  op.SetOutput(hidden);
  if (op.IsWanted("idx_sorted_by_width") || op.IsWanted("layout_input") ||
      op.IsWanted("tmp_buffer")) {
    SetGrnnByProducts(op, b, x, hidden);
  }
}

void ConvertFc(Site& op, GraphBuilder& b) {
  Value y = Projected(b, op.Input("X"), op.Input("W"));
  RequireSize(op, b, "out_size", y.dim(-1));
  const Value bias = op.Optional("b");
  if (op.Flag("has_bias", static_cast<bool>(bias))) y = Add(b, y, Flatten(b, op.Input("b"), 0, -1));
  op.SetOutput(WithRelu(op, b, y));
}

void ConvertGroupPadding(Site& op, GraphBuilder& b) {
  const Ragged x = RaggedInput(op);
  const Dim longest = LongestOf(b, LengthsOf(b, x.ends));
  const Value ends = EvenEnds(b, x.ends.dim(0), longest);
  const auto padded = [&](Value rows, double filler) -> Ragged {
    return {Flatten(b, PaddedTo(b, {rows, x.ends}, longest, b.Scalar(filler)), 0, 1), ends};
  };
  const Value zeros = Fill(b, {x.rows.dim(0), 1}, 0);
  SetRagged(op, "Out_emb_padding", padded(x.rows, 0));
  SetRagged(op, "Out_new", {zeros, x.ends});
  SetRagged(op, "Out_padding", padded(zeros, op.Double("pad_id", 0)));
}

void ConvertDepadding(Site& op, GraphBuilder& b) {
  const Ragged padded = RaggedInput(op, "Pad");
  const auto [source, ends] = RaggedInput(op, "Src");
  const Dim count = ends.dim(0);
  const Dim all = padded.ends.dim(0);
  b.sizes().RequireEqual(all, FloorDiv(all, Max(count, 1)) * count,
                         "the number of padded sequences, a multiple of the others,");
  const Value used = b.Apply(Slice{{{0, count}}}, {padded.ends});
  b.sizes().RequireEqual(LongestOf(b, Sub(b, LengthsOf(b, ends), LengthsOf(b, used))), 0,
                         "the rows that a padded sequence lacks");
  const RowPlaces places = PlacesOf(b, ends, source.dim(0));
  const Value rows = Add(b, Rows(b, StartsOf(b, used), places.sequence), places.position);
  SetRagged(op, "Out", {Rows(b, padded.rows, rows), ends});
}

/// [B, n, D], for sequences that all have the length n.
Value Aligned(Site& op, GraphBuilder& b, std::string_view slot) {
  const auto [x, ends] = RaggedInput(op, slot);
  return Reshaped(b, x, {ends.dim(0), LongestOf(b, LengthsOf(b, ends)), x.dim(1)});
}

void ConvertAlignedMatMul(Site& op, GraphBuilder& b) {
  Value x = Aligned(op, b, "X");
  Value y = Aligned(op, b, "Y");
  b.sizes().RequireEqual(y.dim(0), x.dim(0), "the number of sequences");
  if (op.Flag("transpose_X")) x = idioms::MatrixTransposed(b, x);
  if (op.Flag("transpose_Y")) y = idioms::MatrixTransposed(b, y);
  const Value product = idioms::Times(b, MatrixProduct(b, x, y), op.Float("alpha", 1));
  SetRagged(op, "Out", {Flatten(b, product, 0, 1), EvenEnds(b, x.dim(0), x.dim(1))});
}

void ConvertPaddingMask(Site& op, GraphBuilder& b) {
  const Value x = Aligned(op, b, "X");
  const Dim& length = x.dim(2);
  const Dim count = op.Lod("Y").front().dim(0);
  const Value ids = CastTo(b, Reshaped(b, op.Input("Y"), {count, length}), DType::kInt64);
  const Value is_word = Compared(b, Compare::Fn::kNotEqual, ids, op.Double("pad_id", 0));
  const Value after_word =
      Select(b, is_word, idioms::Plus(b, Arange(b, length), 1), b.Scalar(0, DType::kInt64));
  const Value begins = Reduced(b, after_word, Reduce::Fn::kMax, {1}, false);
  const Value keep =
      Compared(b, Compare::Fn::kLess, Arange(b, length), Unsqueeze(b, begins, {1, 2}));
  const Value groups = Reshaped(b, x, {FloorDiv(x.dim(0), Max(count, 1)), count, x.dim(1), length});
  const Value masked = Select(b, keep, groups, b.Scalar(op.Float("mask", 0)));
  op.SetOutput(Reshaped(b, masked, op.Input("X").shape()));
  op.SetLod("Out", op.Lod("X"));
  op.SetOutput("pad_begin", CastTo(b, begins, DType::kInt32));
  op.SetLod("pad_begin", {});
}

void ConvertSoftmax(Site& op, GraphBuilder& b) {
  op.Ignore({"alg"});  // It chooses among a GPU library's ways to the same result.
  op.SetOutput(SoftmaxOver(b, op.Input("X"), 1));
}

void ConvertArithmetic(Site& op, GraphBuilder& b) {
  static constexpr Binary::Fn kFns[] = {Binary::Fn::kAdd, Binary::Fn::kSub, Binary::Fn::kMul};
  const int64_t type = op.Int("op_type", 1);
  Require<UnsupportedError>(type >= 1 && type <= 3, "op_type {} is not supported", type);
  const Ragged x = RaggedInput(op);
  const Ragged y = RaggedInput(op, "Y");
  b.sizes().RequireEqual(y.ends.dim(0), x.ends.dim(0), "the number of sequences");
  b.sizes().RequireEqual(y.rows.dim(1), x.rows.dim(1), "the width of a row");
  const RowPlaces places = PlacesOf(b, x.ends, x.rows.dim(0));
  const Value rows = Add(b, Rows(b, StartsOf(b, y.ends), places.sequence), places.position);
  const Value is_there = Compared(b, Compare::Fn::kLess, rows, Rows(b, y.ends, places.sequence));
  const Binary::Fn fn = kFns[type - 1];
  const Value neutral = b.Scalar(fn == Binary::Fn::kMul ? 1 : 0);
  op.SetOutput(b.Apply(Binary{fn}, {x.rows, RowsOr(b, y.rows, rows, is_there, neutral)}));
  op.SetLod("Out", op.Lod("X"));
}

/// Sets Out to ragged images of these sizes, which `make` computes given their elements.
void SetImages(Site& op, GraphBuilder& b, const Dim& channels, Value heights, Value widths,
               FunctionRef<Value(const Dim&)> make) {
  const Value sizes = Mul(b, Mul(b, heights, widths), b.FromSizes({channels}));
  op.SetOutput(Unsqueeze(b, WithRelu(op, b, make(TotalOf(b, sizes))), {1}));
  op.SetLod("Out", {EndsOf(b, sizes)}, {EndsOf(b, heights), EndsOf(b, widths)});
}

/// The ends of the heights and the widths of the images in X.
Values ImageSides(Site& op) {
  if (op.Optional("ROW") && op.Optional("COLUMN")) {
    return {op.Lod("ROW").front(), op.Lod("COLUMN").front()};
  }
  Values sides = op.ImageSides("X");
  Require(!sides.empty(), "without ROW and COLUMN, X must come from an operator that makes images");
  return sides;
}

void ConvertMatchMatrix(Site& op, GraphBuilder& b) {
  const Ragged x = RaggedInput(op);
  const Ragged y = RaggedInput(op, "Y");
  const Value weights = op.Input("W");
  Require(weights.rank() == 3, "W must have 3 axes, got {}", weights.type());
  RequireSize(op, b, "dim_t", weights.dim(1));
  const Value projected = Reshaped(b, MatrixProduct(b, x.rows, Flatten(b, weights, 1, 2)),
                                   {x.rows.dim(0), weights.dim(1), weights.dim(2)});
  SetImages(op, b, weights.dim(1), LengthsOf(b, x.ends), LengthsOf(b, y.ends),
            [&](const Dim& size) {
              return b.Apply(RaggedMatch{size}, {projected, y.rows, x.ends, y.ends});
            });
  op.SetOutput("Tmp", Reshaped(b, projected, {Product(projected.shape()), 1}));
  op.SetLod("Tmp", {});
}

void ConvertVarConv(Site& op, GraphBuilder& b) {
  const Values sides = ImageSides(op);
  const std::array strides = {op.Int("StrideH", 1), op.Int("StrideW", 1)};
  Require(strides[0] > 0 && strides[1] > 0, "strides must be positive, got {}", Listed(strides));
  const Value weights = Reshaped(b, op.Input("W"),
                                 {op.Int("OutputChannel", 1), op.Int("InputChannel", 1),
                                  op.Int("KernelH", 1), op.Int("KernelW", 1)});
  const auto strided = [&](size_t axis) {
    const Value padded = Add(b, LengthsOf(b, sides[axis]), b.FromSizes({strides[axis] - 1}));
    return Div(b, padded, b.FromSizes({strides[axis]}));
  };
  SetImages(op, b, weights.dim(0), strided(0), strided(1), [&](const Dim& size) {
    return b.Apply(RaggedConv{strides, size},
                   {Flatten(b, op.Input("X"), 0, -1), weights, sides[0], sides[1]});
  });
}

void ConvertTopMeans(Site& op, GraphBuilder& b) {
  const Values sides = ImageSides(op);
  const Value row = op.Optional("ROW");
  const RaggedTopMeans means = {op.Int("channel_num"), op.Ints("topks"),
                                row ? row.dim(0) : TotalOf(b, LengthsOf(b, sides[0]))};
  const Values results = b.ApplyAll(means, {Flatten(b, op.Input("X"), 0, -1), sides[0], sides[1]});
  SetRagged(op, "Out", {Flatten(b, results[0], 1, 2), sides[0]});
  op.SetOutput("pos", Flatten(b, results[1], 0, 2));
  op.SetLod("pos", {});
}

}  // namespace

Family SearchConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"attention_padding_mask", ConvertPaddingMask},
      {"match_matrix_tensor", ConvertMatchMatrix},
      {"search_aligned_mat_mul", ConvertAlignedMatMul},
      {"search_attention_padding_mask", ConvertPaddingMask},
      {"search_fc", ConvertFc},
      {"search_grnn", ConvertGrnn},
      {"search_group_padding", ConvertGroupPadding},
      {"search_seq_arithmetic", ConvertArithmetic},
      {"search_seq_depadding", ConvertDepadding},
      {"search_seq_fc", ConvertFc},
      {"search_seq_softmax", ConvertSoftmax},
      {"sequence_arithmetic", ConvertArithmetic},
      {"sequence_topk_avg_pooling", ConvertTopMeans},
      {"var_conv_2d", ConvertVarConv},
  };
  return kTable;
}

}  // namespace proa::core::paddle
