#include "formats/paddle/inert_attributes.h"

#include <unordered_set>

namespace proa::core::paddle {

bool IsInert(std::string_view name) {
  // clang-format off
  static const std::unordered_set<std::string_view> kInert = {
      // Bookkeeping.
      "@ENABLE_CACHE_RUNTIME_CONTEXT@", "name", "op_callstack", "op_dist_attr", "op_namescope",
      "op_role", "op_role_var", "stop_gradient", "struct_name",
      // Where an operator runs, and with which library.
      "exhaustive_search", "force_cpu", "inplace", "op_device", "place", "place_type", "use_cudnn",
      "use_mkldnn", "use_onednn", "workspace_size_MB",
      // Notes for quantizers, and for kernels in reduced precision.
      "activation_bits", "enable_int8", "mkldnn_data_type", "onednn_data_type", "out_threshold",
      "quantization_type", "skip_quant", "support_int8", "use_quantizer", "weight_bits",
      "with_quant_attr", "x_data_format", "y_data_format",
      // For gradients.
      "use_addto",
  };
  // clang-format on
  // A quantizer notes the range of each operand and result, as in "Output0_threshold".
  const bool is_range = name.ends_with("_threshold") && name[0] >= 'A' && name[0] <= 'Z';
  return is_range || kInert.contains(name);
}

bool IsIdleFusion(std::string_view name, const Attributes::Content& content) {
  if (!name.starts_with("fuse")) return false;
  if (const auto* texts = std::get_if<std::vector<std::string>>(&content)) {
    return texts->size() == 1 && texts->front().empty();
  }
  const auto* integers = std::get_if<std::vector<int64_t>>(&content);
  return integers != nullptr && (integers->empty() || *integers == std::vector<int64_t>{0});
}

}  // namespace proa::core::paddle
