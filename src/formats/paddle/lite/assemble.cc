#include "formats/paddle/lite/assemble.h"

#include <algorithm>
#include <utility>

#include "formats/paddle/inert_attributes.h"
#include "formats/paddle/lite/inputs.h"
#include "formats/paddle/lite/kernels.h"
#include "tensor/elements.h"

namespace proa::core::paddle::lite {
namespace {

/// Its destination is among its inputs, and the other inputs only order it.
void MakeAssignment(OpDesc& write_back) {
  Slots inputs = std::exchange(write_back.inputs, {});
  write_back.outputs.clear();
  for (auto& [slot, variables] : inputs) {
    if (slot.starts_with("Src_"))
      write_back.inputs["X"] = std::move(variables);
    else if (slot.starts_with("Dst_"))
      write_back.outputs["Out"] = std::move(variables);
  }
}

class Assembler {
 public:
  explicit Assembler(Document document) : document_(std::move(document)) {}

  Assembled Assemble() && {
    RequirePortable(document_);
    for (const BlockDesc& block : document_.blocks) Declare(block);
    program_.operations = Operations(0);
    for (size_t index = 1; index < document_.blocks.size(); ++index) {
      program_.sub_blocks.push_back(Operations(index));
    }
    std::vector<Tensor> parameters = Parameters();
    CompleteInputs(program_);
    ForgetShapes();
    PlaceVariables();
    return {std::move(program_), std::move(parameters)};
  }

 private:
  VariableId IdOf(const std::string& name) {
    const auto [entry, is_new] = ids_.try_emplace(name);
    if (is_new) entry->second = program_.Declare({name});
    return entry->second;
  }

  /// A declaration without a shape has no true element type either.
  void Declare(const BlockDesc& block) {
    for (const Variable& declared : block.variables) {
      const VariableId id = IdOf(declared.name);
      if (!declared.shape.empty() || declared.is_array) program_.variables[id] = declared;
    }
  }

  std::vector<Tensor> Parameters() {
    for (const auto& [name, tensor] : document_.parameters)
      program_.parameters.push_back(IdOf(name));
    program_.Sort();
    std::vector<Tensor> tensors;
    for (const VariableId id : program_.parameters) {
      const Tensor& tensor = document_.parameters.at(program_.variables[id].name);
      tensors.push_back(tensor.dtype() == DType::kFloat16 ? Converted(tensor, DType::kFloat32)
                                                          : tensor);
    }
    return tensors;
  }

  /// To save memory, one name holds unrelated tensors in turn, so its declaration says nothing of
  /// any. What remains is that Paddle-Lite gives a lone number the shape [1].
  void ForgetShapes() {
    for (VariableId id = 0; id < program_.variables.size(); ++id) {
      if (std::ranges::count(program_.inputs, id, &Port::variable) > 0) continue;
      program_.variables[id].dtype.reset();
      program_.variables[id].shape = {1};
    }
  }

  /// All blocks share one scope, and a block may declare any name. So a variable is taken to
  /// belong to the first that uses it.
  void PlaceVariables() {
    for (size_t block = program_.sub_blocks.size() + 1; block-- > 0;) {
      for (const Operation& op : block > 0 ? program_.sub_blocks[block - 1] : program_.operations) {
        for (const auto* slots : {&op.inputs, &op.outputs}) {
          for (const Slot& slot : *slots) {
            for (const VariableId id : slot.variables) program_.variables[id].block = block;
          }
        }
      }
    }
    for (const Port& output : program_.outputs) program_.variables[output.variable].block = 0;
  }

  std::vector<Operation> Operations(size_t block) {
    std::vector<Operation> operations;
    for (OpDesc& op : std::exchange(document_.blocks[block].ops, {})) {
      if (op.type != "subgraph") {
        Add(std::move(op), operations);
        continue;
      }
      // The part that an accelerator was to compile is still there, as a block.
      for (OpDesc& inner : std::exchange(document_.blocks[SubBlockOf(op, document_)].ops, {})) {
        Add(std::move(inner), operations);
      }
    }
    return operations;
  }

  std::vector<Slot> SlotsOf(const Slots& named) {
    std::vector<Slot> slots;
    for (const auto& [name, variables] : named) {
      Slot& slot = slots.emplace_back(Slot{name});
      for (const std::string& variable : variables) slot.variables.push_back(IdOf(variable));
    }
    return slots;
  }

  Port PortOf(Operation& op, const std::vector<Slot>& slots) const {
    Require(slots.size() == 1, "the file is damaged: a {} must name one variable", op.type);
    const VariableId id = slots[0].variables[0];
    return {program_.variables[id].name, id, op.attributes.Int("col", 0)};
  }

  void Add(OpDesc desc, std::vector<Operation>& operations) {
    Require(!desc.type.empty(), "the file is damaged: an operation has no type");
    if (desc.type == "write_back") MakeAssignment(desc);
    Operation op = {.type = desc.type,
                    .source_type = desc.type,
                    .inputs = SlotsOf(desc.inputs),
                    .outputs = SlotsOf(desc.outputs)};
    // Paddle-Lite has no kernels for training.
    desc.attributes["is_test"] = std::vector<int64_t>{1};
    // Within a subgraph, an operation may have scales but no kernel.
    desc.attributes.emplace(kKernel, std::vector<std::string>(1));
    if (op.type == "prelu") desc.attributes["alpha_per_item"] = std::vector<int64_t>{1};
    for (auto& [name, content] : desc.attributes) {
      if (!IsInert(name) && !IsIdleFusion(name, content))
        op.attributes.Add(name, std::move(content));
    }
    op.attributes.Ignore({"is_test"});
    if (op.type == "feed") return program_.inputs.push_back(PortOf(op, op.outputs));
    if (op.type == "fetch") return program_.outputs.push_back(PortOf(op, op.inputs));
    ++program_.info.operators[op.type];
    operations.push_back(std::move(op));
  }

  Document document_;
  Program program_ = {.info = {.format = "lite"}};
  ByName<VariableId> ids_;
};

}  // namespace

Assembled Assemble(Document document) { return Assembler(std::move(document)).Assemble(); }

}  // namespace proa::core::paddle::lite
