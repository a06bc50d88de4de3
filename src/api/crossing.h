#pragma once

#include <vector>

#include "api/inputs.h"
#include "runtime/plan.h"

namespace proa::core {

/// Brings a run's inputs to the side, host or device, where the plan reads them.
class Crossing {
 public:
  /// The queue is null for a plan without a device.
  Crossing(const Plan& plan, const InputSignature& inputs, Queue* queue)
      : plan_(&plan),
        inputs_(&inputs),
        queue_(queue),
        buffers_(queue != nullptr ? plan.input_symbols.size() : 0) {}

  /// Whether any of these is in a device's memory. Throws InputError unless that is the plan's.
  bool Check(std::span<const NamedView> inputs) const;
  bool Check(std::span<const OutputBuffer> buffers) const;

  /// As InputSignature::Bind, for a plan with a device. The queue must have begun.
  void Bind(std::span<const NamedView> given, InputSignature::Bound& bound);

 private:
  void CheckAddress(std::string_view role, std::string_view name, int device, const void* address,
                    bool is_empty) const;
  /// A view that is on the host, or else is row-major, of the port's dtype, and wanted there.
  TensorView Admit(const TensorView& view, size_t port);

  const Plan* plan_;
  const InputSignature* inputs_;
  Queue* queue_;
  /// By the graph's input.
  std::vector<DeviceBuffer> buffers_;
  std::vector<NamedView> admitted_;
  std::vector<Tensor> downloads_;
};

}  // namespace proa::core
