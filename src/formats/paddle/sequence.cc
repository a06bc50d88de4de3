#include "formats/paddle/converters.h"
#include "ops/compose_sequence.h"
#include "tensor/elements.h"

// Embeddings, and the operators on ragged tensors. They read the last level of a LoD.

namespace proa::core::paddle {
namespace {

using namespace compose;

Ragged RaggedInput(Site& op, std::string_view slot = "X") {
  return {op.Input(slot), op.Lod(slot).back()};
}

void SetRagged(Site& op, const Ragged& result) {
  op.SetOutput(result.rows);
  op.SetLod("Out", {result.ends});
}

/// Pooling uses up the last level.
void SetPooled(Site& op, Value pooled, Values lod) {
  lod.pop_back();
  op.SetOutput(pooled);
  op.SetLod("Out", std::move(lod));
}

void ConvertPool(Site& op, GraphBuilder& b) {
  using enum SequencePool::Fn;
  const std::string_view type =
      op.Choice("pooltype", {"AVERAGE", "SUM", "SQRT", "MAX", "FIRST", "LAST"});
  const SequencePool pool = {type == "AVERAGE" ? kMean
                             : type == "SUM"   ? kSum
                             : type == "SQRT"  ? kSqrt
                             : type == "MAX"   ? kMax
                             : type == "FIRST" ? kFirst
                                               : kLast,
                             op.Float("pad_value", 0)};
  const auto [x, ends] = RaggedInput(op);
  SetPooled(op, b.Apply(pool, {x, ends}), op.Lod("X"));
}

Value Embedded(Site& op, GraphBuilder& b, Value ids) {
  // All of these concern training.
  op.Ignore({"entry", "entry_config", "epmap", "grad_inplace", "height_sections", "is_distributed",
             "is_sparse", "remote_prefetch", "slot", "table_class", "table_names", "trainer_id"});
  Value table = op.Input("W");
  Require(table.rank() == 2, "the table must be a matrix, got {}", table.type());
  if (const int64_t padding = op.Int("padding_idx", -1); padding != -1) {
    Values rows = Split(b, table, 0, {padding, 1, table.dim(0) - padding - 1});
    rows[1] = Fill(b, rows[1].shape(), 0, table.dtype());
    table = Concatenate(b, std::move(rows), 0);
  }
  return Rows(b, table, ids);
}

void ConvertLookupTable(Site& op, GraphBuilder& b) {
  op.SetOutput(Embedded(op, b, Squeeze(b, op.Input("Ids"), {-1})));
}

void ConvertLookupTableV2(Site& op, GraphBuilder& b) {
  op.SetOutput(Embedded(op, b, op.Input("Ids")));
}

void ConvertEmbeddingPool(Site& op, GraphBuilder& b) {
  op.Choice("combiner", {"sum"});
  const auto [ids, ends] = RaggedInput(op, "Ids");
  const Value rows = Flatten(b, Embedded(op, b, ids), 1, -1);
  SetPooled(op, b.Apply(SequencePool{}, {rows, ends}), op.Lod("Ids"));
}

void ConvertSoftmax(Site& op, GraphBuilder& b) {
  op.Ignore({"data_format"});
  const auto [x, ends] = RaggedInput(op);
  b.sizes().RequireEqual(Product(x.shape()), x.dim(0), "the number of elements, at one per row,");
  const Value ids = b.Apply(SequenceIds{x.dim(0)}, {ends});
  const auto spread = [&, ends = ends](SequencePool::Fn fn, Value values) {
    return Rows(b, b.Apply(SequencePool{fn}, {values, ends}), ids);
  };
  const Value powers = Mapped(b, Unary::Fn::kExp, Sub(b, x, spread(SequencePool::Fn::kMax, x)));
  op.SetOutput(Div(b, powers, spread(SequencePool::Fn::kSum, powers)));
}

void ConvertConv(Site& op, GraphBuilder& b) {
  op.Expect("contextStride", 1);
  const auto [x, ends] = RaggedInput(op);
  const int64_t start = op.Int("contextStart", 0);
  const int64_t length = op.Int("contextLength");
  Require(x.rank() == 2, "the input must be a matrix, got {}", x.type());
  const auto column = [&](Value vector) { return Unsqueeze(b, vector, {1}); };
  const auto number = [&](const Dim& size) { return b.FromSizes({size}); };

  // Each row of the context, counted from the start of its sequence and from the end.
  const RowPlaces places = PlacesOf(b, ends, x.dim(0));
  const Value shifts = Add(b, Arange(b, length), number(start));
  const Value rows = Add(b, column(Arange(b, x.dim(0))), shifts);
  const Value from_start = Add(b, column(places.position), shifts);
  const Value from_end = Sub(b, rows, column(Rows(b, ends, places.sequence)));
  const Value is_after_start = Compared(b, Compare::Fn::kGreaterOrEqual, from_start, 0);
  const Value is_before_end = Compared(b, Compare::Fn::kLess, from_end, 0);
  Value context;
  if (op.Flag("paddingTrainable")) {
    const Value between = number(x.dim(0) + Max(Dim(0) - start, 0));
    const Value inside = Select(b, is_before_end, rows, Add(b, between, from_end));
    context = Rows(b, Concatenate(b, {x, op.Input("PaddingData")}, 0),
                   Select(b, is_after_start, inside, Add(b, between, from_start)));
  } else {
    op.IgnoreInput("PaddingData");
    context = RowsOr(b, x, rows, And(b, is_after_start, is_before_end), b.Scalar(0, x.dtype()));
  }
  op.SetOutput(MatrixProduct(b, Flatten(b, context, 1, 2), op.Input("Filter")));
}

void ConvertExpand(Site& op, GraphBuilder& b) {
  const Value x = op.Input("X");
  const Values levels = op.Lod("Y");
  const int64_t level = NormalizeAxis(op.Int("ref_level", -1), std::ssize(levels));
  const Value repeats = levels[level];
  const Dim copies =
      level + 1 < std::ssize(levels) ? levels[level + 1].dim(0) : op.Input("Y").dim(0);
  const Value sources = b.Apply(SequenceIds{copies}, {repeats});
  const Values own = op.OptionalLod("X");
  Require(own.size() <= 1, "X may have one level of LoD, but has {}", own.size());
  b.sizes().RequireEqual((own.empty() ? x : own[0]).dim(0), repeats.dim(0),
                         "the number of sequences");
  if (own.empty()) {
    op.SetOutput(Rows(b, x, sources));
    op.SetLod("Out", {});
  } else {
    SetRagged(op, Excerpts(b, x, Rows(b, StartsOf(b, own[0]), sources),
                           Rows(b, LengthsOf(b, own[0]), sources)));
  }
}

void ConvertExpandAs(Site& op, GraphBuilder& b) {
  const Value x = op.Input("X");
  const auto [y, ends] = RaggedInput(op, "Y");
  b.sizes().RequireEqual(x.dim(0), ends.dim(0), "the number of rows");
  SetRagged(op, {Rows(b, x, b.Apply(SequenceIds{y.dim(0)}, {ends})), ends});
}

void ConvertConcat(Site& op, GraphBuilder& b) {
  const Values parts = op.Inputs("X");
  Values starts;
  Values lengths;
  Dim rows = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    const Value ends = op.Lod("X", i).front();
    starts.push_back(Add(b, StartsOf(b, ends), b.FromSizes({rows})));
    lengths.push_back(LengthsOf(b, ends));
    rows = rows + parts[i].dim(0);
  }
  const Value pieces = Stack(b, lengths, 1);
  const RowPlaces places = PlacesOf(b, EndsOf(b, pieces), rows);
  const Value firsts = Rows(b, Flatten(b, Stack(b, starts, 1), 0, 1), places.sequence);
  SetRagged(op, {Rows(b, Concatenate(b, parts, 0), Add(b, firsts, places.position)),
                 EndsOf(b, Reduced(b, pieces, Reduce::Fn::kSum, {1}, false))});
}

void ConvertReverse(Site& op, GraphBuilder& b) {
  op.SetOutput("Y", ReversedSequences(b, RaggedInput(op)));
}

void ConvertPad(Site& op, GraphBuilder& b) {
  const Ragged x = RaggedInput(op);
  const Value lengths = LengthsOf(b, x.ends);
  Dim length = LongestOf(b, lengths);
  if (const int64_t fixed = op.Int("padded_length", -1); fixed != -1) {
    length = b.sizes().RequireAtLeast(fixed, length, "padded_length");
  }
  op.SetOutput(PaddedTo(b, x, length, op.Input("PadValue")));
  op.SetOutput("Length", lengths);
  op.SetLod("Out", {});
  op.SetLod("Length", {});
}

void ConvertUnpad(Site& op, GraphBuilder& b) {
  const Value x = op.Input("X");
  SetRagged(op, Unpadded(b, x.rank() == 2 ? Unsqueeze(b, x, {2}) : x, op.Input("Length")));
}

void ConvertMask(Site& op, GraphBuilder& b) {
  const Value lengths = CastTo(b, op.Input("X"), DType::kInt64);
  const Dims given = op.Sizes("maxlen", {"MaxLenTensor"});
  const Dim length = given.empty() || given[0].upper() < 0 ? LongestOf(b, lengths) : given[0];
  const Value mask =
      Compared(b, Compare::Fn::kLess, Arange(b, length), Unsqueeze(b, lengths, {-1}));
  op.SetOutput("Y", CastTo(b, mask, op.Type("out_dtype").value_or(DType::kInt64)));
}

void ConvertSlice(Site& op, GraphBuilder& b) {
  const auto [x, ends] = RaggedInput(op);
  const auto per_sequence = [&, ends = ends](std::string_view slot) {
    return Reshaped(b, op.Input(slot), ends.shape());
  };
  const Value offsets = per_sequence("Offset");
  const Value lengths = per_sequence("Length");
  const Value starts = Add(b, StartsOf(b, ends), offsets);
  const Value excesses =
      Concatenate(b, {Sub(b, Add(b, starts, lengths), ends), idioms::Times(b, offsets, -1)}, 0);
  b.sizes().RequireEqual(LongestOf(b, excesses), 0,
                         "the rows that a slice takes outside its sequence");
  SetRagged(op, Excerpts(b, x, starts, lengths));
}

void ConvertReshape(Site& op, GraphBuilder& b) {
  const auto [x, ends] = RaggedInput(op);
  const int64_t width = op.Int("new_dim");
  const Value rows = ReshapedWithWildcards(b, x, {-1, width});
  const Value elements = Mul(b, ends, b.FromSizes({x.dim(1)}));
  const Value divisor = b.FromSizes({width});
  b.sizes().RequireEqual(LongestOf(b, b.Apply(Binary{Binary::Fn::kMod}, {elements, divisor})), 0,
                         "what new_dim leaves of a sequence's elements");
  SetRagged(op, {rows, Div(b, elements, divisor)});
}

void ConvertLodReset(Site& op, GraphBuilder& b) {
  const std::vector<int64_t> target = op.Ints("target_lod");
  const Value y = op.Optional("Y");
  Values levels = y ? op.OptionalLod("Y") : Values();
  if (levels.empty() && y && IsFloat(y.dtype())) levels = op.Lod("Y");
  if (levels.empty()) {
    const Value offsets = y ? y : b.Constant(TensorOf(target, {std::ssize(target)}));
    const Value flat = Flatten(b, CastTo(b, offsets, DType::kInt64), 0, -1);
    levels = {Sliced(b, flat, 0, 1, flat.dim(0))};
  }
  if (op.Flag("append")) {
    const Values own = op.OptionalLod("X");
    levels.insert(levels.begin(), own.begin(), own.end());
  }
  op.SetOutput(op.Input("X"));
  op.SetLod("Out", std::move(levels));
}

}  // namespace

Family SequenceConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"fused_embedding_seq_pool", ConvertEmbeddingPool},
      {"lod_reset", ConvertLodReset},
      {"lookup_table", ConvertLookupTable},
      {"lookup_table_v2", ConvertLookupTableV2},
      {"sequence_concat", ConvertConcat},
      {"sequence_conv", ConvertConv},
      {"sequence_expand", ConvertExpand},
      {"sequence_expand_as", ConvertExpandAs},
      {"sequence_mask", ConvertMask},
      {"sequence_pad", ConvertPad},
      {"sequence_pool", ConvertPool},
      {"sequence_reshape", ConvertReshape},
      {"sequence_reverse", ConvertReverse},
      {"sequence_slice", ConvertSlice},
      {"sequence_softmax", ConvertSoftmax},
      {"sequence_unpad", ConvertUnpad},
  };
  return kTable;
}

}  // namespace proa::core::paddle
