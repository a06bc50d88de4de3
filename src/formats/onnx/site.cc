#include "formats/onnx/site.h"

#include "formats/idioms.h"
#include "formats/onnx/tensor_proto.h"

namespace proa::core::onnx {

Site::Site(Attributes attributes, Values inputs, size_t output_count, int64_t opset,
           TensorReader& tensors, std::vector<Subgraph> subgraphs)
    : Attributes(std::move(attributes)),
      inputs_(std::move(inputs)),
      inputs_read_(inputs_.size()),
      outputs_(output_count),
      opset_(opset),
      tensors_(&tensors),
      subgraphs_(std::move(subgraphs)) {}

Value Site::Input(size_t index) {
  const Value input = Optional(index);
  Require(static_cast<bool>(input), "input {} is missing", index);
  return input;
}

Value Site::Optional(size_t index) {
  if (index >= inputs_.size()) return {};
  inputs_read_[index] = true;
  return inputs_[index];
}

Values Site::AllInputs() {
  Values all = {Input(0)};
  while (all.size() < inputs_.size()) all.push_back(Input(all.size()));
  return all;
}

Tensor Site::TensorAttribute(std::string_view name) { return tensors_->Read(Message(name)).tensor; }

const Subgraph& Site::GraphAttribute(std::string_view name) {
  const auto found = std::ranges::find(subgraphs_, name, &Subgraph::attribute);
  Require(found != subgraphs_.end(), "attribute {} must be a graph", name);
  Ignore({name});
  return *found;
}

std::vector<int64_t> Site::IntsOrInput(std::string_view name, size_t index) {
  const Value input = Optional(index);
  return input ? idioms::ConstantInts(input, name) : Ints(name);
}

void Site::SetOutput(size_t index, Value value) {
  if (index < outputs_.size()) outputs_[index] = value;
}

void Site::RequireAllUsed() const {
  RequireAllRead();
  for (size_t index = 0; index < inputs_.size(); ++index) {
    Require<UnsupportedError>(!inputs_[index] || inputs_read_[index], "input {} is not supported",
                              index);
  }
}

}  // namespace proa::core::onnx
