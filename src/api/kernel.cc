// Finding kernels, and running one alone.

#include "proa/kernel.h"

#include "api/attributes.h"
#include "api/compile.h"
#include "base/registry.h"
#include "ops/builder.h"
#include "ops/catalog.h"
#include "ops/custom.h"
#include "proa/builder.h"
#include "runtime/lowering.h"
#include "tensor/ragged.h"

namespace proa {

using core::Require;

namespace {

/// A kernel that is also found under the name of a Paddle operator, and then takes its operands.
struct Alias {
  const char* type;
  const char* op;
  std::vector<std::string> inputs;
  const char* output;
};

const std::vector<Alias>& Aliases() {
  static const std::vector<Alias> kAliases = {
      {"gru", "Recurrent", {"Input", "Weight", "Bias", "H0"}, "Hidden"},
      {"lstm", "Recurrent", {"Input", "Weight", "Bias", "H0", "C0"}, "Hidden"},
      {"search_grnn", "Recurrent", {"X", "Wi", "Wh"}, "Out"},
      {"sequence_pool", "SequencePool", {"X"}, "Out"},
  };
  return kAliases;
}

bool IsOmitted(const Argument& argument) {
  return argument.is_offsets() && argument.offsets().size() == 0;
}

Tensors RunAlias(const Alias& alias, const Options& options, Arguments arguments,
                 const Attributes& attributes, std::vector<std::string> outputs) {
  const TensorView placeholder(static_cast<const bool*>(nullptr), {0});
  for (Argument& argument : arguments) argument = IsOmitted(argument) ? placeholder : argument;
  arguments = core::WithOffsetsAttached(arguments);
  Require<InputError>(!arguments.empty() && arguments.size() <= alias.inputs.size(), "{} takes {}",
                      alias.type, core::Listed(alias.inputs));
  Builder b;
  const TensorView& x = arguments[0].dense();
  std::map<std::string, std::vector<Value>> inputs;
  inputs[alias.inputs[0]] = {b.Input(alias.inputs[0], DType::kFloat32,
                                     {x.shape().begin(), x.shape().end()},
                                     std::max(static_cast<int>(x.lod().size()), 1))};
  for (size_t i = 1; i < arguments.size(); ++i) {
    if (arguments[i].dense().dtype() != placeholder.dtype())
      inputs[alias.inputs[i]] = {b.Constant(arguments[i])};
  }
  if (outputs.empty()) outputs = {alias.output};
  const std::vector<Value> results = b.ApplyPaddle(alias.type, inputs, attributes, outputs);
  for (size_t i = 0; i < outputs.size(); ++i) b.Output(outputs[i], results[i]);
  return b.Build(options).RunInOrder({x});
}

core::Values OperandsOf(core::GraphBuilder& b, const Arguments& arguments) {
  core::Values operands;
  for (const Argument& argument : arguments) {
    if (IsOmitted(argument)) {
      operands.emplace_back();
    } else if (argument.is_offsets()) {
      const Offsets& offsets = argument.offsets();
      operands.push_back(b.Constant(core::EndsOf(offsets, offsets[offsets.sequences()])));
    } else if (argument.is_sparse()) {
      for (Tensor& array : core::LinesOf(argument.sparse(), SparseFormat::kCsr)) {
        operands.push_back(b.Constant(std::move(array)));
      }
    } else {
      operands.push_back(b.Constant(core::Borrowed(argument.dense())));
    }
  }
  return operands;
}

bool operator==(const KernelInfo& a, const KernelInfo& b) {
  return std::tie(a.op, a.name, a.device, a.precision, a.layout) ==
         std::tie(b.op, b.name, b.device, b.precision, b.layout);
}

std::vector<KernelInfo> AllInfos() {
  std::vector<KernelInfo> infos;
  for (const core::KernelDefinition& definition : core::AllKernels(""))
    infos.push_back(definition.info);
  // A query that leaves the precision open finds FP32 first.
  std::ranges::stable_partition(infos,
                                [](const KernelInfo& info) { return info.precision != "int16"; });
  for (const Alias& alias : Aliases()) {
    KernelInfo info = *std::ranges::find(infos, std::string(alias.op), &KernelInfo::op);
    info.op = alias.type;
    infos.push_back(std::move(info));
  }
  const std::string portable(core::kPortable);
  for (const core::Op& op : core::OperatorSet()) {
    if (core::RunsKernel(op) && op.As<core::Custom>() == nullptr)
      infos.push_back({std::string(op.name()), portable});
  }
  for (const auto& custom : core::Registry<core::CustomDefinition>::All())
    infos.push_back({custom.type, portable});
  return infos;
}

}  // namespace

Tensors Kernel::Run(const KernelContext& context, const Arguments& arguments,
                    const Attributes& attributes, const std::vector<std::string>& outputs) const
    try {
  const Options options = core::Resolved({.threads = context.threads,
                                          .precision = info_.precision,
                                          .device = info_.device,
                                          .instruction_set = context.instruction_set});
  for (const Alias& alias : Aliases()) {
    if (alias.type == info_.op) return RunAlias(alias, options, arguments, attributes, outputs);
  }
  Require<InputError>(outputs.empty(), "its outputs cannot be chosen");
  core::Model model;
  core::GraphBuilder b(model.graph);
  b.sizes().set_origin(info_.op);
  for (const core::Value result :
       b.AddNode(core::MakeOp(info_.op, attributes, {}), OperandsOf(b, arguments))) {
    model.graph.AddOutput({std::to_string(model.graph.outputs().size()), result});
  }
  const Engine engine = core::Compile(
      std::move(model), options,
      {.optimizes = false, .allows = [&](const KernelInfo& other) { return other == info_; }});
  Require<UnsupportedError>(engine.Stages().at(0).kernel == info_.name,
                            "it does not cover these operands and attributes");
  return engine.RunInOrder({});
} catch (...) {
  core::RethrowWithContext(core::Format("kernel '{}' of {}", info_.name, info_.op));
}

std::vector<Kernel> FindKernels(const KernelQuery& query) {
  const auto matches = [](const std::string& wanted, const std::string& actual) {
    return wanted.empty() || wanted == actual;
  };
  std::vector<Kernel> kernels;
  for (KernelInfo& info : AllInfos()) {
    if (matches(query.op, info.op) && matches(query.device, info.device) &&
        matches(query.precision, info.precision) && matches(query.layout, info.layout)) {
      kernels.emplace_back(std::move(info));
    }
  }
  return kernels;
}

Kernel FindKernel(const KernelQuery& query) {
  const std::vector<Kernel> kernels = FindKernels(query);
  const auto any = [](const std::string& field) { return field.empty() ? "any" : field; };
  Require<UnsupportedError>(!kernels.empty(),
                            "no kernel is for operator '{}', device {}, precision {} and layout {}",
                            query.op, any(query.device), any(query.precision), any(query.layout));
  return kernels[0];
}

}  // namespace proa
