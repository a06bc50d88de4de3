#include "formats/paddle/pir_signatures.h"

#include <algorithm>
#include <map>

namespace proa::core::paddle {
namespace {

constexpr std::string_view kInterpolation = "X OutSize SizeTensor Scale";
constexpr std::string_view kBatchNorm = "X Mean Variance Scale Bias";
constexpr std::string_view kLayout = "data_format data_layout";
constexpr std::string_view kRnn = "Input PreState WeightList SequenceLength DropoutState";

// Results that no converter sets need no slot: they are named by their position.
constexpr PirSignature kSignatures[] = {
    {"abs", "abs"},
    {"add", "elementwise_add", "X Y"},
    {"add_n", "sum"},
    {"assign", "assign"},
    {"assign_value", "assign_value", ""},
    {"assign_value_", "assign_value", "Overwritten"},
    {"batch_norm", "batch_norm", kBatchNorm, kLayout, "Y"},
    {"batch_norm_", "batch_norm", kBatchNorm, kLayout, "Y"},
    {"bilinear_interp", "bilinear_interp_v2", kInterpolation, kLayout},
    {"bmm", "bmm", "X Y"},
    {"cast", "cast", "X", "dtype out_dtype"},
    {"ceil", "ceil"},
    {"clip", "clip", "X Min Max"},
    {"concat", "concat", "X axis"},
    {"conv2d", "conv2d", "Input Filter", "", "Output"},
    {"conv2d_transpose", "conv2d_transpose", "Input Filter output_size", "", "Output"},
    {"depthwise_conv2d", "depthwise_conv2d", "Input Filter", "", "Output"},
    {"depthwise_conv2d_transpose", "conv2d_transpose", "Input Filter output_size", "", "Output"},
    {"divide", "elementwise_div", "X Y"},
    {"dropout", "dropout", "X Seed dropout_prob", "mode dropout_implementation", "Out Mask"},
    {"elementwise_pow", "elementwise_pow", "X Y"},
    {"embedding", "lookup_table_v2", "Ids W", "sparse is_sparse"},
    {"erf", "erf"},
    {"exp", "exp"},
    {"expand", "expand_v2", "X shape"},
    {"flatten", "flatten_contiguous_range"},
    {"floor", "floor"},
    {"full", "fill_constant", ""},
    {"full_batch_size_like", "fill_constant_batch_size_like", "Input"},
    {"full_int_array", "assign_value", "", "value values"},
    {"full_like", "fill_any_like", "X value"},
    {"full_with_tensor", "fill_constant", "value shape"},
    {"gather", "gather", "X Index axis"},
    {"gelu", "gelu"},
    {"hardsigmoid", "hard_sigmoid"},
    {"hardswish", "hard_swish"},
    {"index_select", "index_select", "X Index", "axis dim"},
    {"layer_norm", "layer_norm", "X Scale Bias", "", "Y Mean Variance"},
    {"leaky_relu", "leaky_relu", "X", "negative_slope alpha"},
    {"log", "log"},
    {"matmul", "matmul_v2", "X Y", "transpose_x trans_x transpose_y trans_y"},
    {"matmul_with_flatten", "mul", "X Y"},
    {"max", "reduce_max", "X dim", "keepdim keep_dim"},
    {"max_pool2d_with_index", "max_pool2d_with_index", "X", "kernel_size ksize", "Out Mask"},
    {"maximum", "elementwise_max", "X Y"},
    {"mean", "reduce_mean", "X dim", "axis dim keepdim keep_dim"},
    {"mean_all", "mean"},
    {"minimum", "elementwise_min", "X Y"},
    {"multiply", "elementwise_mul", "X Y"},
    {"nearest_interp", "nearest_interp_v2", kInterpolation, kLayout},
    {"pool2d", "pool2d", "X ksize"},
    {"pow", "pow", "X", "y factor"},
    {"prelu", "prelu", "X Alpha"},
    {"reciprocal", "reciprocal"},
    {"relu", "relu"},
    {"relu6", "relu6"},
    {"reshape", "reshape2", "X shape"},
    {"rnn", "rnn", kRnn, "", "Out DropoutState State"},
    {"rsqrt", "rsqrt"},
    {"scale", "scale", "X scale"},
    {"shape", "shape", "Input"},
    {"shape64", "shape64", "input", "", "out"},
    {"sigmoid", "sigmoid"},
    {"silu", "silu"},
    {"slice", "slice", "Input starts ends"},
    {"softmax", "softmax"},
    {"split", "split", "X sections axis"},
    {"split_with_num", "split", "X axis"},
    {"sqrt", "sqrt"},
    {"square", "square"},
    {"squeeze", "squeeze2", "X axes"},
    {"stack", "stack", "X", "", "Y"},
    {"strided_slice", "strided_slice", "Input starts ends strides"},
    {"subtract", "elementwise_sub", "X Y"},
    {"sum", "reduce_sum", "X dim", "keepdim keep_dim dtype out_dtype"},
    {"swish", "swish"},
    {"tanh", "tanh"},
    {"transpose", "transpose2", "X", "perm axis"},
    {"unbind", "unbind"},
    {"unsqueeze", "unsqueeze2", "X axes"},
    {"unstack", "unstack", "X", "", "Y"},
};
static_assert(std::ranges::is_sorted(kSignatures, {}, &PirSignature::name));

/// Unless it has a signature of its own, each has that of its name without the underscore.
constexpr std::string_view kInPlace[] = {"add_",      "assign_value_", "clip_",  "divide_",
                                         "multiply_", "relu_",         "scale_", "subtract_"};

const std::map<std::string_view, const PirSignature*>& ByName() {
  static const auto kByName = [] {
    std::map<std::string_view, const PirSignature*> by_name;
    for (const Signatures family :
         {Signatures(kSignatures), ControlSignatures(), DetectionSignatures(),
          QuantizationSignatures(), SamplingSignatures()}) {
      for (const PirSignature& signature : family) by_name[signature.name] = &signature;
    }
    return by_name;
  }();
  return kByName;
}

const PirSignature* FindExactly(std::string_view name) {
  const auto found = ByName().find(name);
  return found != ByName().end() ? found->second : nullptr;
}

}  // namespace

const PirSignature* FindPirSignature(std::string_view name) {
  if (const PirSignature* signature = FindExactly(name)) return signature;
  return IsInPlace(name) ? FindExactly(name.substr(0, name.size() - 1)) : nullptr;
}

bool IsInPlace(std::string_view name) {
  return std::ranges::find(kInPlace, name) != std::end(kInPlace);
}

std::vector<std::string> PirOperators() {
  std::vector<std::string> names;
  for (const auto& [name, signature] : ByName()) names.emplace_back(name);
  for (const std::string_view name : kInPlace) {
    if (FindExactly(name) == nullptr) names.emplace_back(name);
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace proa::core::paddle
