#include "formats/onnx/converters.h"
#include "formats/onnx/quantized.h"

// The operators of its own that ONNX Runtime's quantizers write.

namespace proa::core::onnx {
namespace {

/// Most have one operand, then the scale and zero point of their result.
void SetRequantized(Site& op, GraphBuilder& b, Value y, size_t scale = 3) {
  op.SetOutput(Requantized(op, b, y, scale, {}, op.Input(0).dtype()));
}

template <Binary::Fn kFn>
void ConvertBinary(Site& op, GraphBuilder& b) {
  SetRequantized(op, b, b.Apply(Binary{kFn}, {DequantizedAt(op, b, 0), DequantizedAt(op, b, 3)}),
                 6);
}

void ConvertSigmoid(Site& op, GraphBuilder& b) {
  SetRequantized(op, b, b.Apply(Unary{Unary::Fn::kSigmoid}, {DequantizedAt(op, b, 0)}));
}

void ConvertLeakyRelu(Site& op, GraphBuilder& b) {
  SetRequantized(op, b, ConvertedAs("LeakyRelu", op, b, {DequantizedAt(op, b, 0)})[0]);
}

void ConvertSoftmax(Site& op, GraphBuilder& b) {
  const int64_t opset = op.Int("opset");
  if (!op.Has("axis")) op.Add("axis", std::vector<int64_t>{-1});
  SetRequantized(op, b, ConvertedAs("Softmax", op, b, {DequantizedAt(op, b, 0)}, 1, opset)[0]);
}

template <bool kGlobal>
void ConvertAveragePool(Site& op, GraphBuilder& b) {
  const bool channels_last = op.Flag("channels_last");
  Value x = DequantizedAt(op, b, 0);
  if (channels_last) x = compose::ToChannelsFirst(b, x);
  const Value y = ConvertedAs(kGlobal ? "GlobalAveragePool" : "AveragePool", op, b, {x})[0];
  SetRequantized(op, b, channels_last ? compose::ToChannelsLast(b, y) : y);
}

void ConvertConcat(Site& op, GraphBuilder& b) {
  Values parts;
  for (size_t input = 2; op.Optional(input); input += 3) {
    parts.push_back(DequantizedAt(op, b, input));
  }
  op.SetOutput(Requantized(op, b, ConvertedAs("Concat", op, b, std::move(parts))[0], 0));
}

void ConvertWhere(Site& op, GraphBuilder& b) {
  const Value y = compose::Select(b, op.Input(0), DequantizedAt(op, b, 1), DequantizedAt(op, b, 4));
  op.SetOutput(Requantized(op, b, y, 7));
}

/// The bias is in the units of the product.
void ConvertGemm(Site& op, GraphBuilder& b) {
  Value x = CenteredLevels(op, b, 0, 2);
  Value weights = CenteredLevels(op, b, 3, 5, op.Flag("transB") ? 0 : 1);
  if (op.Flag("transA")) x = idioms::MatrixTransposed(b, x);
  if (op.Flag("transB")) weights = idioms::MatrixTransposed(b, weights);
  Value sums = compose::MatrixProduct(b, x, weights);
  if (const Value bias = op.Optional(6)) {
    b.sizes().RequireBroadcastsTo(bias.shape(), sums.shape());
    sums = compose::Add(b, sums, compose::LevelsOf(b, bias));
  }
  const Value scales = compose::Mul(b, ScaleAt(op, b, 1, sums), ScaleAt(op, b, 4, sums, -1));
  const Value factor = idioms::Times(b, scales, op.Float("alpha", 1));
  op.SetOutput(op.Optional(7) ? Requantized(op, b, sums, 7, factor)
                              : compose::Mul(b, sums, factor));
}

void SetBiased(Site& op, GraphBuilder& b, Value y, size_t bias) {
  op.SetOutput(op.Optional(bias) ? compose::Add(b, y, op.Input(bias)) : y);
}

/// The product of levels and input 1, as reals but for the scale of those levels.
Value TimesWeights(Site& op, GraphBuilder& b, Value levels, size_t scale, size_t zero_point) {
  const Value sums = compose::MatrixProduct(b, levels, CenteredLevels(op, b, 1, zero_point, -1));
  return compose::Mul(b, sums, ScaleAt(op, b, scale, sums, -1));
}

void ConvertMatMulIntegerToFloat(Site& op, GraphBuilder& b) {
  const Value y = TimesWeights(op, b, CenteredLevels(op, b, 0, 4, -2), 3, 5);
  const Value reals = compose::Mul(b, y, ScaleAt(op, b, 2, y, -2));
  SetBiased(op, b, compose::CastTo(b, reals, op.Input(2).dtype()), 6);
}

void ConvertDynamicQuantizeMatMul(Site& op, GraphBuilder& b) {
  const Quantized x = DynamicallyQuantized(b, op.Input(0));
  const Value y = TimesWeights(op, b, compose::Sub(b, x.levels, x.zero_point), 2, 3);
  SetBiased(op, b, compose::Mul(b, y, x.scale), 4);
}

/// ONNX Runtime also rounds the input and each state. Here only the weights are quantized.
void ConvertDynamicQuantizeLstm(Site& op, GraphBuilder& b) {
  constexpr size_t kLstmInputs = 8;
  Values inputs;
  for (size_t index = 0; index < kLstmInputs; ++index) inputs.push_back(op.Optional(index));
  // Each is [directions, inputs, gates], with parameters for each direction or each gate too.
  for (const size_t matrix : {1, 2}) {
    const auto parameter = [&](size_t offset) {
      const Value numbers = compose::LevelsOf(b, op.Input(kLstmInputs + 2 * (matrix - 1) + offset));
      return compose::ReshapedWithWildcards(b, numbers, {0, 1, -1});
    };
    const Value levels = compose::LevelsOf(b, op.Input(matrix), parameter(1));
    inputs[matrix] = idioms::MatrixTransposed(b, compose::Mul(b, levels, parameter(0)));
  }
  const Values outputs = ConvertedAs("LSTM", op, b, std::move(inputs), 3);
  for (size_t index = 0; index < outputs.size(); ++index) op.SetOutput(index, outputs[index]);
}

/// The first `columns` numbers in each of `rows` rows of bytes, whose lowest bits come first.
Value Unpacked(GraphBuilder& b, Value packed, int64_t bits, int64_t rows, const Dim& columns) {
  const Tensor* bytes = packed.constant();
  Require<UnsupportedError>(bytes != nullptr && bytes->dtype() == DType::kUInt8,
                            "packed weights must be constant uint8");
  Tensor numbers(DType::kFloat32, {bytes->size() * 8 / bits});
  float* next = numbers.values<float>().data();
  for (const unsigned byte : bytes->values<uint8_t>()) {
    for (int64_t shift = 0; shift < 8; shift += bits) {
      *next++ = static_cast<float>((byte >> shift) & ((1U << bits) - 1));
    }
  }
  const Value matrix = compose::ReshapedWithWildcards(b, b.Constant(numbers), {rows, -1});
  return compose::Sliced(b, matrix, 1, 0, columns);
}

/// The weights of each output are in blocks, with a scale and a zero point for each.
void ConvertMatMulNBits(Site& op, GraphBuilder& b) {
  op.Ignore({"accuracy_level"});  // It allows a lower precision, but does not ask for it.
  op.Expect("weight_prepacked", 0);
  const int64_t bits = op.Int("bits", 4);
  Require<UnsupportedError>(bits == 2 || bits == 4 || bits == 8, "bits = {} is not supported",
                            bits);
  const int64_t outputs = op.Int("N");
  const int64_t block = op.Int("block_size");
  const Dim inputs = op.Int("K");
  Require(outputs > 0 && block > 0, "N and block_size must be positive");
  const Dim blocks = CeilDiv(inputs, block);
  const auto in_blocks = [&](Value x, int64_t size) {
    return compose::Reshaped(b, compose::LevelsOf(b, x), {outputs, blocks, size});
  };
  Value zero_point = op.Optional(3);
  if (zero_point && !IsFloat(zero_point.dtype())) {
    zero_point = Unpacked(b, zero_point, bits, outputs, blocks);
  }
  zero_point = zero_point ? in_blocks(zero_point, 1) : b.Scalar(1 << (bits - 1));
  const Value levels = in_blocks(Unpacked(b, op.Input(1), bits, outputs, blocks * block), block);
  Value weights = compose::Mul(b, compose::Sub(b, levels, zero_point), in_blocks(op.Input(2), 1));
  weights = compose::Sliced(b, compose::Flatten(b, weights, 1, 2), 1, 0, inputs);
  weights = compose::CastTo(b, idioms::MatrixTransposed(b, weights), op.Input(0).dtype());
  SetBiased(op, b, compose::MatrixProduct(b, op.Input(0), weights), 5);
}

}  // namespace

Family MicrosoftQuantizationConverters() {
  static constexpr Converter<Site> kTable[] = {
      {"com.microsoft.DynamicQuantizeLSTM", ConvertDynamicQuantizeLstm},
      {"com.microsoft.DynamicQuantizeMatMul", ConvertDynamicQuantizeMatMul},
      {"com.microsoft.MatMulIntegerToFloat", ConvertMatMulIntegerToFloat},
      {"com.microsoft.MatMulNBits", ConvertMatMulNBits},
      {"com.microsoft.QGemm", ConvertGemm},
      {"com.microsoft.QLinearAdd", ConvertBinary<Binary::Fn::kAdd>},
      {"com.microsoft.QLinearAveragePool", ConvertAveragePool<false>},
      {"com.microsoft.QLinearConcat", ConvertConcat},
      {"com.microsoft.QLinearGlobalAveragePool", ConvertAveragePool<true>},
      {"com.microsoft.QLinearLeakyRelu", ConvertLeakyRelu},
      {"com.microsoft.QLinearMul", ConvertBinary<Binary::Fn::kMul>},
      {"com.microsoft.QLinearSigmoid", ConvertSigmoid},
      {"com.microsoft.QLinearSoftmax", ConvertSoftmax},
      {"com.microsoft.QLinearWhere", ConvertWhere},
  };
  return kTable;
}

}  // namespace proa::core::onnx
