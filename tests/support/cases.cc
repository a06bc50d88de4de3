#include "support/cases.h"

#include <map>
#include <numeric>

#include "ops/edges.h"
#include "ops/normalization.h"
#include "ops/ordering.h"
#include "ops/padding.h"
#include "ops/products.h"
#include "ops/recurrent.h"
#include "ops/resampling.h"
#include "ops/sampling.h"
#include "ops/sparse.h"
#include "ops/spread.h"
#include "support/choices.h"
#include "support/layer_cases.h"

namespace proa::core::testing {
namespace {

Values PoolCase(Network& net) {
  Random& random = net.random;
  const Pool op = {AnyPoolKind(random), AnyWindow(random, true),
                   static_cast<Pool::Rounding>(random.Int(0, 2)),
                   static_cast<Pool::Divisor>(random.Int(0, 3))};
  return net.b.ApplyAll(op, {ImageFor(net, op.window, Channels(random))});
}

Values AdaptivePoolCase(Network& net) {
  Random& random = net.random;
  return net.b.ApplyAll(AdaptivePool{AnyPoolKind(random), {random.Int(1, 7), random.Int(1, 7)}},
                        {ImageFor(net, {}, Channels(random))});
}

Values SpreadTapsCase(Network& net) {
  Random& random = net.random;
  const int64_t factor = random.OneOf({2, 2, 3, 4, 8});
  const Shape small = {random.Int(1, 2), random.Int(1, 4), random.Int(1, 9), Channels(random)};
  return net.b.ApplyAll(
      SpreadTaps{factor},
      {net.Input({small[0], small[1], small[2], 9 * small[3]}),
       random.Flip() ? net.Input({small[0], factor * small[1], factor * small[2], small[3]})
                     : Value()});
}

Values ResizeCase(Network& net) {
  Random& random = net.random;
  const Resize op = {{random.Int(1, 9), random.OneOf({1, 5, 14, 300})},
                     {random.OneOf({0.0F, 1.7F}), 0},
                     static_cast<Resize::Mode>(random.OneOf({0, 0, 0, 1, 2, 3, 4})),
                     static_cast<Resize::Mapping>(random.Int(0, 6)),
                     random.Flip()};
  return net.b.ApplyAll(op, {ImageFor(net, {}, random.OneOf({1, 3, 16, 21}))});
}

Values InterpolateCase(Network& net) {
  Random& random = net.random;
  const Interpolate op = {.axis = random.Int(0, 2),
                          .size = random.Int(1, 20),
                          .mode = static_cast<Resize::Mode>(random.OneOf({0, 0, 1, 4, 5, 5})),
                          .mapping = static_cast<Resize::Mapping>(random.Int(0, 6)),
                          .antialias = random.Flip(),
                          .excludes_outside = random.Flip()};
  return net.b.ApplyAll(op, {net.Input({random.OneOf({1, 3, 90}), 5, Channels(random)})});
}

Values GridSampleCase(Network& net) {
  Random& random = net.random;
  const GridSample op = {static_cast<GridSample::Mode>(random.Int(0, 2)),
                         static_cast<GridSample::Padding>(random.Int(0, 2)),
                         static_cast<GridSample::Units>(random.Int(0, 2))};
  Shape shape = {2, random.Int(1, 6), random.Int(1, 6), Channels(random)};
  if (random.Flip()) shape.insert(shape.begin() + 1, 3);
  const int64_t points = random.Int(1, 40);
  return net.b.ApplyAll(
      op, {net.Input(shape), net.Input(random.Floats({2, points, std::ssize(shape) - 2}, -2, 2)),
           random.Flip() ? net.Input({2, points}) : Value()});
}

Values RoiAlignCase(Network& net) {
  Random& random = net.random;
  const RoiAlign op = {{random.Int(1, 3), random.Int(1, 3)},
                       0.5F,
                       random.OneOf({0, 2, 5}),
                       random.Flip(),
                       random.Int(0, 4) == 0};
  return net.b.ApplyAll(
      op, {net.Input({2, 7, 9, Channels(random)}), net.Input(random.Floats({3, 4}, -4, 22)),
           net.Input(TensorOf<int64_t>({1, 0, 1}, {3}))});
}

Values MomentsCase(Network& net) {
  Random& random = net.random;
  const float mean = random.OneOf({0.0F, 50.0F});
  const Shape shape = {2, random.Int(1, 20), random.Int(1, 40), Channels(random)};
  return net.b.ApplyAll(Moments{}, {net.Input(random.Floats(shape, mean - 1, mean + 1))});
}

/// The shape with some axes shrunk to 1, and perhaps the first dropped.
Shape Stretchable(Random& random, Shape shape) {
  for (int64_t& size : shape) size = random.Int(0, 2) == 0 ? 1 : size;
  if (!shape.empty() && random.Flip()) shape.erase(shape.begin());
  return shape;
}

Values ChainCase(Network& net) {
  Random& random = net.random;
  const auto shape =
      random.OneOf<Shape>({{},
                           {3, 2, 1500},
                           {2, random.Int(1, 150), Channels(random)},
                           {2, 3, 2, 5, 3},
                           {2, random.Int(1, 9), random.Int(1, 30), Channels(random)}});
  Values inputs(random.Int(1, 4));
  for (Value& input : inputs) input = net.Input(Stretchable(random, shape));
  Chain chain;
  const auto operands = [&] { return inputs.size() + chain.steps.size(); };
  const size_t binaries = inputs.size() + static_cast<size_t>(random.Int(0, 1));
  for (size_t i = 0; i < binaries; ++i) {
    using enum Binary::Fn;
    const Binary binary = {random.OneOf({kAdd, kSub, kMul, kMin, kMax, kPRelu})};
    if (random.Flip()) chain.steps.push_back({Activation(random), operands() - 1});
    // Each input is read in turn, and then any operand.
    const auto any = static_cast<size_t>(random.Int(0, static_cast<int64_t>(operands()) - 1));
    chain.steps.push_back({binary, i < inputs.size() ? i : any, operands() - 1});
  }
  return net.b.ApplyAll(chain, inputs);
}

Values ReduceCase(Network& net) {
  Random& random = net.random;
  const auto shape = random.OneOf<Shape>(
      {{2, random.Int(1, 30), random.Int(0, 30), Channels(random)}, {1, 2, 3, 5000}});
  const auto axes =
      random.OneOf<std::vector<int64_t>>({{0}, {1, 2}, {1, 2}, {3}, {2, 3}, {0, 1, 2, 3}});
  return net.b.ApplyAll(Reduce{static_cast<Reduce::Fn>(random.Int(0, 3)), axes},
                        {net.Input(random.Floats(shape, 0, 1))});
}

Value Rows(Network& net) {
  Random& random = net.random;
  return net.Input(random.Floats(
      {random.Int(1, 40), random.Flip() ? Channels(random) : random.Int(1, 700)}, -20, 30));
}

Values SoftmaxCase(Network& net) { return net.b.ApplyAll(Softmax{}, {Rows(net)}); }

Values LayerNormCase(Network& net) {
  const Value x = Rows(net);
  return net.b.ApplyAll(LayerNorm{},
                        {x, net.Weights({x.dim(1).offset()}), net.Weights({x.dim(1).offset()})});
}

Values MatMulCase(Network& net) {
  Random& random = net.random;
  const int64_t depth = random.Int(0, 30) + net.extra;
  const auto operand = [&](int64_t rows, int64_t columns) {
    Shape shape = Stretchable(random, {2, 3});
    shape.insert(shape.end(), {rows, columns});
    return net.Input(shape);
  };
  return net.b.ApplyAll(MatMul{}, {operand(random.Int(1, 30) + 4 * net.extra, depth),
                                   operand(depth, Channels(random))});
}

Values AttentionCase(Network& net) {
  Random& random = net.random;
  const int64_t heads = random.Int(1, 3);
  const int64_t queries = random.Int(1, 55) + 4 * net.extra;
  const int64_t keys = Channels(random) + net.extra;
  const int64_t depth = random.Int(1, 20) + net.extra;
  return net.b.ApplyAll(
      Attention{0.7F},
      {net.Input({2, queries, heads, depth}), net.Input({2, keys, heads, depth}),
       net.Input({2, keys, heads, random.Int(1, 20) + net.extra}),
       random.Flip() ? net.Input(Stretchable(random, {2, heads, queries, keys})) : Value()});
}

/// The ends of sequences of these lengths.
Value Ends(Network& net, std::vector<int64_t> lengths) {
  std::partial_sum(lengths.begin(), lengths.end(), lengths.begin());
  return net.Input(TensorOf(lengths, {std::ssize(lengths)}));
}

std::vector<int64_t> Lengths(Random& random, int64_t longest) {
  std::vector<int64_t> lengths(random.OneOf({1, 2, 7, 27, 110}));
  for (int64_t& length : lengths) length = random.Int(0, longest);
  return lengths;
}

Values RecurrentCase(Network& net) {
  using Cell = Recurrent::Cell;
  Random& random = net.random;
  Recurrent op = {static_cast<Cell>(random.Int(0, 3)),
                  static_cast<Recurrent::Direction>(random.Int(0, 2))};
  const bool is_lstm = op.cell == Cell::kLstm;
  if (random.Int(0, 3) == 0) op.gate = Unary::HardSigmoid(0.2F, 0.5F);
  if (random.Int(0, 3) == 0) op.candidate = {Unary::Fn::kLeakyRelu, 0.1F};
  if (random.Int(0, 3) == 0) op.output = {};
  if (random.Int(0, 3) == 0) op.clip = 0.7F;
  if (is_lstm && random.Flip()) op.order = {1, 2, 0, 3};
  if (op.gates() == 3 && random.Flip()) op.order = {1, 0, 2};
  op.complements = random.Flip();
  op.emits_cells = is_lstm && random.Flip();

  const int64_t steps = random.Int(0, 6);
  const std::vector<int64_t> lengths = Lengths(random, steps);
  const int64_t batch = std::ssize(lengths);
  const int64_t units = random.Int(1, 35) + net.extra;
  const int64_t width = op.gates() * units;
  const bool is_packed = random.Flip();
  Shape products =
      is_packed ? Shape{std::reduce(lengths.begin(), lengths.end())} : Shape{steps, batch};
  products.push_back(op.directions() * width);
  const auto state = [&](bool has) {
    return has ? net.Input({op.directions(), batch, units}) : Value();
  };
  const bool has_extra = (is_lstm || op.cell == Cell::kGru) && random.Flip();
  return net.b.ApplyAll(
      op, {net.Input(products), net.Weights({op.directions(), units, width}, -0.2F, 0.2F),
           state(random.Flip()), state(is_lstm && random.Flip()),
           is_packed       ? Ends(net, lengths)
           : random.Flip() ? net.Input(TensorOf(lengths, {batch}))
                           : Value(),
           has_extra ? net.Input({op.directions(), units * (is_lstm ? 3 : 1)}) : Value()});
}

Values SequencePoolCase(Network& net) {
  Random& random = net.random;
  const std::vector<int64_t> lengths = Lengths(random, 9);
  return net.b.ApplyAll(SequencePool{static_cast<SequencePool::Fn>(random.Int(0, 5)), 0.5F},
                        {net.Input({std::reduce(lengths.begin(), lengths.end()), Channels(random)}),
                         Ends(net, lengths)});
}

Values SparseMatMulCase(Network& net) {
  Random& random = net.random;
  const std::vector<int64_t> lengths = Lengths(random, 40);
  const int64_t depth = random.Int(1, 50);
  std::vector<int32_t> indices(std::reduce(lengths.begin(), lengths.end()));
  for (int32_t& index : indices) index = static_cast<int32_t>(random.Int(0, depth - 1));
  const Shape entries = {std::ssize(indices)};
  return net.b.ApplyAll(
      SparseMatMul{},
      {Ends(net, lengths), net.Input(TensorOf(indices, entries)), net.Input(entries),
       net.Input({depth, random.Int(0, 4) == 0 ? 1 : random.Int(2, 280)})});
}

/// Of any rank, and with elements of any width.
Value AnyTensor(Network& net) {
  Random& random = net.random;
  Shape shape(random.Int(1, kMaxRank - 1));
  for (int64_t& size : shape)
    size = shape.size() > 4 ? random.Int(2, 3) : random.OneOf({1, 2, 3, 4, 9});
  using enum DType;
  return net.Input(Converted(random.Floats(shape, 0, 100),
                             random.OneOf({kFloat32, kFloat32, kInt64, kInt16, kUInt8})));
}

int64_t AnyAxis(Network& net, Value x) { return net.random.Int(0, x.rank() - 1); }

Values ArgExtremeCase(Network& net) {
  Random& random = net.random;
  Tensor x = random.Floats({2, random.OneOf({1, 5, 70, 1100}), random.OneOf({1, 1, 3, 33})}, -9, 9);
  for (float& element : x.values<float>())
    element = random.Int(0, 999) == 0 ? NAN : std::trunc(element);
  return net.b.ApplyAll(ArgExtreme{random.Int(1, 2), random.Flip(), random.Flip()}, {net.Input(x)});
}

Values DecodePixelsCase(Network& net) {
  Random& random = net.random;
  const int64_t channels = random.Int(1, 4);
  const auto numbers = [&] { return ElementsAs<float>(random.Floats({channels})); };
  const Tensor bytes = Converted(
      random.Floats({2, random.Int(1, 9), random.Int(1, 70), channels}, 0, 256), DType::kUInt8);
  return net.b.ApplyAll(DecodePixels{numbers(), numbers(), random.Flip()}, {net.Input(bytes)});
}

/// Its operands have few digits, so that every precision ranks the scores alike, ties included.
Values PeakCase(Network& net) {
  Random& random = net.random;
  const auto coarse = [&](Shape shape, bool is_special) {
    Tensor x = random.Floats(std::move(shape), -8, 8);
    for (float& element : x.values<float>()) {
      element = is_special && random.Int(0, 300) == 0 ? random.OneOf({NAN, INFINITY, -INFINITY})
                                                      : std::trunc(element) / 4;
    }
    return x;
  };
  const int64_t rows = random.OneOf({1, 5, 53});
  const int64_t classes = random.Flip() ? Channels(random) : random.Int(300, 1200);
  const Peak op = {random.Flip()};
  if (random.Flip()) return net.b.ApplyAll(op, {net.Input(coarse({rows, classes}, random.Flip()))});
  const int64_t depth = random.Int(1, 20) + net.extra;
  return net.b.ApplyAll(
      op,
      {net.Input(coarse({1, rows, depth}, false)), net.b.Constant(coarse({depth, classes}, false)),
       random.Flip() ? net.b.Constant(coarse({classes}, random.Flip())) : Value()});
}

Values ExpandCase(Network& net) {
  const Value x = AnyTensor(net);
  Dims shape = {2};
  for (const Dim& size : x.shape()) shape.push_back(size == 1 ? net.random.Int(1, 4) : size);
  return net.b.ApplyAll(Expand{shape}, {x});
}

Values GatherCase(Network& net) {
  Random& random = net.random;
  const Value x = AnyTensor(net);
  const int64_t axis = AnyAxis(net, x);
  std::vector<int64_t> indices(x.rank() > 2 ? random.Int(1, 7) : random.OneOf({1, 600}));
  for (int64_t& index : indices)
    index = random.Int(-x.dim(axis).offset(), x.dim(axis).offset() - 1);
  const Tensor wide = TensorOf(indices, {std::ssize(indices)});
  return net.b.ApplyAll(Gather{axis},
                        {x, net.Input(random.Flip() ? wide : Converted(wide, DType::kInt32))});
}

Values PadCase(Network& net) {
  Random& random = net.random;
  const auto amounts = [&] { return Dims{random.Int(0, 1), random.Int(0, 7), random.Int(0, 3)}; };
  return net.b.ApplyAll(Pad{static_cast<Pad::Mode>(random.Int(0, 3)), amounts(), amounts()},
                        {net.Input({2, random.Int(1, 5), Channels(random)}),
                         random.Flip() ? net.Input({1}) : Value()});
}

Values ConcatCase(Network& net) {
  Random& random = net.random;
  if (random.Flip()) {
    const Value x = AnyTensor(net);
    return net.b.ApplyAll(Concat{AnyAxis(net, x)}, Values(random.Int(2, 6), x));
  }
  const int64_t width = random.Int(1, 40);
  Values parts(random.Int(2, 5));
  for (Value& part : parts) part = net.Input({2, 3, width, Channels(random)});
  return net.b.ApplyAll(Concat{3}, parts);
}

Values SliceCase(Network& net) {
  if (net.random.Flip()) {
    const Value x = AnyTensor(net);
    Slice op;
    for (const Dim& size : x.shape()) {
      const int64_t start = net.random.Int(0, size.offset() - 1);
      const int64_t step = net.random.OneOf({1, 1, 2, -1});
      op.axes.push_back({start, step < 0 ? start + 1 : CeilDiv(size.offset() - start, step), step});
    }
    return net.b.ApplyAll(op, {x});
  }
  return {SomeChannels(net, ImageFor(net, {}, Channels(net.random)))};
}

Values TransposeCase(Network& net) {
  Random& random = net.random;
  if (random.Int(0, 2) == 0) {
    const Value x =
        random.Flip() ? AnyTensor(net) : net.Input({2, Channels(random), Channels(random)});
    Permutation perm;
    for (int64_t axis = 0; axis < x.rank(); ++axis)
      perm.insert(perm.begin() + random.Int(0, axis), axis);
    return net.b.ApplyAll(Transpose{perm}, {x});
  }
  if (random.Flip()) {
    const Value x =
        net.Input({random.Int(1, 200), random.Int(1, 3), random.Int(2, 4), Channels(random)});
    return net.b.ApplyAll(Transpose{random.OneOf<Permutation>({{0, 1, 3, 2}, {0, 3, 1, 2}})}, {x});
  }
  return {compose::ToChannelsLast(
      net.b, net.Input({random.Int(1, 3), 3, random.Int(1, 90), random.Int(1, 90)}))};
}

}  // namespace

void AddRandomNode(Network& net, std::string_view op) {
  static const std::map<std::string_view, Values (*)(Network&)> cases = {
      {"AdaptivePool", AdaptivePoolCase},
      {"ArgExtreme", ArgExtremeCase},
      {"Attention", AttentionCase},
      {"Chain", ChainCase},
      {"Concat", ConcatCase},
      {"Conv", ConvCase},
      {"ConvTranspose", ConvTransposeCase},
      {"DecodePixels", DecodePixelsCase},
      {"Dequantize", DequantizeCase},
      {"Expand", ExpandCase},
      {"Gather", GatherCase},
      {"GridSample", GridSampleCase},
      {"IntegerLayer", IntegerLayerCase},
      {"Interpolate", InterpolateCase},
      {"LayerNorm", LayerNormCase},
      {"Linear", LinearCase},
      {"Recurrent", RecurrentCase},
      {"SequencePool", SequencePoolCase},
      {"SparseMatMul", SparseMatMulCase},
      {"MatMul", MatMulCase},
      {"Moments", MomentsCase},
      {"Pad", PadCase},
      {"Peak", PeakCase},
      {"Pool", PoolCase},
      {"Quantize", QuantizeCase},
      {"Reduce", ReduceCase},
      {"Resize", ResizeCase},
      {"RoiAlign", RoiAlignCase},
      {"Slice", SliceCase},
      {"Softmax", SoftmaxCase},
      {"SpreadTaps", SpreadTapsCase},
      {"Transpose", TransposeCase},
  };
  for (const Value result : cases.at(op)(net)) net.Output(result);
}

}  // namespace proa::core::testing
