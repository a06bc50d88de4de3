#pragma once

#include "runtime/kernel.h"

namespace proa::core {

/// A copy between the host and the device. It is a stage of a plan, but never a node of a graph.
struct Transfer {
  static constexpr std::string_view kName = "Transfer";

  bool uploads = false;

  TensorType Infer(const Operands& in) const { return in[0].type(); }
  void Reference(const Call& call) const {
    const View x = call.inputs[0];
    if (uploads) return call.queue->Upload(call.outputs[0].data, x.data, x.bytes());
    call.queue->Copy(call.outputs[0].data, x.data, x.bytes());
    call.queue->Finish();
  }
  void Visit(Fields& field) { field("uploads", uploads); }
};

}  // namespace proa::core
