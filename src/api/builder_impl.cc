#include "api/builder_impl.h"

#include "api/attributes.h"
#include "base/processor.h"
#include "formats/weights.h"

namespace proa {

using core::Format;
using core::Require;

const Value::Impl& Value::impl() const {
  Require(impl_ != nullptr, "the value is empty");
  return *impl_;
}

const TensorInfo& Value::info() const { return impl().info; }

void Builder::Impl::Step(std::string_view name, core::FunctionRef<void()> body) {
  Require(!is_frozen, "{}: {}", name,
          is_converter ? "the converter has returned"
                       : "the network is frozen, since Build was called");
  const core::ScopedFloatMode mode;
  const core::Graph::Checkpoint checkpoint = b.graph().checkpoint();
  if (!is_converter) b.sizes().set_origin(Format("{} #{}", name, steps_));
  try {
    body();
  } catch (...) {
    if (b.graph().inputs().size() == checkpoint.inputs) b.graph().RollBack(checkpoint);
    core::RethrowWithContext(name);
  }
  ++steps_;
  ++model.info.operators[std::string(name)];
}

Value Builder::Impl::Step(std::string_view name, const std::vector<Value>& operands,
                          core::FunctionRef<core::Value(const core::Values&)> body) {
  Value result;
  Step(name, [&] {
    core::Values values;
    for (const Value& operand : operands) {
      Require(static_cast<bool>(operand), "operand {} is empty", values.size());
      values.push_back(Dense(operand).value);
    }
    result = Wrap(body(values), operands);
  });
  return result;
}

const Value::Impl& Builder::Impl::Own(const Value& value) const {
  Require(value.impl().owner.lock().get() == this, "the value belongs to another builder");
  return value.impl();
}

core::paddle::Operand Builder::Impl::Dense(const Value& value) const {
  if (!value) return {};
  Require(!Own(value).sparse, "only MatMul takes a sparse matrix");
  return Own(value).dense;
}

Value Builder::Impl::Wrap(core::paddle::Operand operand) {
  TensorInfo info = sizes.Show(operand.value.type());
  info.lod_level = static_cast<int>(operand.lod.size());
  return Value(std::make_shared<Value::Impl>(
      Value::Impl{weak_from_this(), std::move(info), std::move(operand)}));
}

Value Builder::Impl::Wrap(core::Value result, const std::vector<Value>& operands) {
  for (const Value& operand : operands) {
    core::paddle::Operand ragged = Dense(operand);
    if (ragged.lod.empty() || result.rank() == 0 || result.dim(0) != ragged.value.dim(0)) continue;
    ragged.value = result;
    return Wrap(std::move(ragged));
  }
  return Wrap({result});
}

Value Builder::Impl::WrapSparse(Value::Impl::Sparse sparse) {
  TensorInfo info = sizes.Show(core::TensorType{DType::kFloat32, sparse.shape});
  info.sparse = true;
  return Value(std::make_shared<Value::Impl>(
      Value::Impl{weak_from_this(),
                  std::move(info),
                  {},
                  std::make_shared<Value::Impl::Sparse>(std::move(sparse))}));
}

void Builder::Impl::Name(const std::string& name) {
  Require(!is_converter, "a converter cannot add inputs or outputs");
  Require(names_.insert(name).second, "an input or output is already named '{}'", name);
}

core::Dim Builder::Impl::DeclareSize(const Size& size) {
  const auto* name = std::get_if<std::string>(&size);
  if (name == nullptr) return std::get<int64_t>(size);
  if (sizes.Find(*name) == nullptr) sizes.Show(b.sizes().NewSymbol(*name));
  return sizes.Read(size);
}

core::Value Builder::Impl::AddConstant(const Tensor& tensor) {
  if (is_converter) return b.Constant(Tensor(TensorView(tensor)));
  borrowed_.insert(tensor.data());
  core::CountParameters(tensor, model.info);
  return b.Constant(tensor);
}

std::vector<Value> Builder::Impl::ApplyPaddle(
    const std::string& type, const std::map<std::string, std::vector<Value>>& inputs,
    const Attributes& attributes, const std::vector<std::string>& outputs, bool built_in_only) {
  std::vector<Value> results;
  Step("ApplyPaddle", [&] {
    core::paddle::Single single = {
        .type = type, .outputs = outputs, .built_in_only = built_in_only};
    for (const auto& [slot, values] : inputs) {
      for (const Value& value : values) {
        if (value) single.inputs[slot].push_back(Dense(value));
      }
    }
    for (const auto& [name, value] : attributes)
      single.attributes[name] = core::SourceContent(value);
    for (const auto& result : core::paddle::ConvertSingle(single, b))
      results.push_back(Wrap(result));
  });
  return results;
}

core::Model Builder::Impl::Freeze() {
  Require(!is_converter, "a converter cannot build an engine");
  Require(!is_frozen, "Build: the network is frozen, since Build was called");
  Require(!model.graph.outputs().empty(), "Build: the network has no outputs");
  is_frozen = true;
  for (const char* call : {"Constant", "Input", "Output", "Scalar", "SparseInput"})
    model.info.operators.erase(call);
  return std::move(model);
}

void Builder::Impl::OwnConstants(core::Graph& graph) const {
  const auto own = [&](core::Value value) {
    if (!value || value.constant() == nullptr || !borrowed_.contains(value.constant()->data()))
      return;
    graph.Replace(value, graph.AddConstant(Tensor(TensorView(*value.constant()))));
  };
  for (const core::Node& node : graph.nodes())
    std::ranges::for_each(core::Values(node.inputs), own);
  for (const core::GraphOutput& output : graph.outputs()) own(output.value);
}

}  // namespace proa
