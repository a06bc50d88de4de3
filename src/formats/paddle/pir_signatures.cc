#include "formats/paddle/pir_signatures.h"

#include <algorithm>
#include <map>
#include "base/registry.h"
#include "formats/converter_table.h"
#include "formats/paddle/site.h"

namespace proa::core::paddle {
namespace {

constexpr std::string_view kBatchNorm = "X Mean Variance Scale Bias";
constexpr std::string_view kLayout = "data_format data_layout";
constexpr std::string_view kRnn = "Input PreState WeightList SequenceLength DropoutState";

// Results that no converter sets need no slot: they are named by their position.
constexpr PirSignature kSignatures[] = {
    {"batch_norm", "batch_norm", kBatchNorm, kLayout, "Y"},
    {"batch_norm_", "batch_norm", kBatchNorm, kLayout, "Y"},
    {"embedding", "lookup_table_v2", "Ids W", "sparse is_sparse"},
    {"layer_norm", "layer_norm", "X Scale Bias", "", "Y Mean Variance"},
    {"rnn", "rnn", kRnn, "", "Out DropoutState State"},
    {"sync_batch_norm_", "batch_norm", kBatchNorm, kLayout, "Y"},
};
static_assert(std::ranges::is_sorted(kSignatures, {}, &PirSignature::name));

/// Unless it has a signature of its own, each has that of its name without the underscore.
// clang-format off
constexpr std::string_view kInPlace[] = {
    "abs_", "add_", "assign_", "assign_value_", "cast_", "ceil_", "clip_", "cos_", "cumsum_",
    "divide_", "elu_", "equal_", "erf_", "exp_", "fill_", "flatten_", "floor_", "floor_divide_",
    "full_", "greater_equal_", "greater_than_", "hardtanh_", "increment_", "index_add_",
    "index_put_", "leaky_relu_", "lerp_", "less_equal_", "less_than_", "log_", "logical_and_",
    "logical_not_", "logical_or_", "logical_xor_", "masked_fill_", "multiply_", "not_equal_",
    "pow_", "put_along_axis_", "reciprocal_", "relu_", "remainder_", "reshape_", "round_", "rsqrt_",
    "scale_", "scatter_", "set_value_", "set_value_with_tensor_", "share_data_", "sigmoid_",
    "silu_", "sin_", "softmax_", "sqrt_", "square_", "squeeze_", "subtract_", "tanh_",
    "tril_", "triu_", "unsqueeze_",
};
// clang-format on

const std::map<std::string_view, const PirSignature*>& ByName() {
  static const auto kByName = [] {
    std::map<std::string_view, const PirSignature*> by_name;
    for (const Signatures family :
         {Signatures(kSignatures),   ActivationSignatures(),  AnchorSignatures(),
          BroadcastingSignatures(),  ControlSignatures(),     DetectionSignatures(),
          DiagonalSignatures(),      ElementwiseSignatures(), ImageSignatures(),
          IndexingSignatures(),      LogicSignatures(),       MovementSignatures(),
          NormalizationSignatures(), OrderingSignatures(),    PixelSignatures(),
          PoolingSignatures(),       ProductSignatures(),     ProposalSignatures(),
          QuantizationSignatures(),  RandomSignatures(),      ReductionSignatures(),
          SamplingSignatures(),      SliceSignatures(),       SourceSignatures(),
          TransformerSignatures()}) {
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
  for (const auto& converter : Registry<UserConverter<Site>>::All()) {
    if (FindPirSignature(converter.type) == nullptr) names.push_back(converter.type);
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace proa::core::paddle
