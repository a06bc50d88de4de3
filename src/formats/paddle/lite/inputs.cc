#include "formats/paddle/lite/inputs.h"

#include <algorithm>
#include "formats/paddle/expansion.h"

namespace proa::core::paddle::lite {
namespace {

/// Shows `visit` each read of an input, or of a value made from it. It says whether to follow the
/// operation's results too.
void Follow(Program& program, VariableId input, const auto& visit) {
  std::vector<bool> reached(program.variables.size());
  reached[input] = true;
  for (Operation& op : program.operations) {
    bool passes = false;
    for (const Slot& slot : op.inputs) {
      const auto is_reached = [&](VariableId id) -> bool { return reached[id]; };
      if (std::ranges::any_of(slot.variables, is_reached)) passes |= visit(op, slot.name);
    }
    for (const Slot& slot : op.outputs) {
      for (const VariableId id : slot.variables) reached[id] = passes;
    }
  }
}

struct Guess {
  DType dtype;
  int64_t rank;
};

std::optional<Guess> GuessFrom(Operation& op, std::string_view slot, int64_t id_rank) {
  const auto floats = [](int64_t rank) { return Guess{DType::kFloat32, rank}; };
  const std::string& type = op.type;
  if (slot == "ImgSize") return Guess{DType::kInt32, 2};
  if (slot == "Ids") return Guess{DType::kInt64, type == "lookup_table" ? id_rank : 2};
  if (slot == "Length" || type == "sequence_mask") return Guess{DType::kInt64, 1};
  if (!IsAmong(slot, {"Image", "Input", "X"})) return std::nullopt;
  if (type.starts_with("transpose")) return floats(std::ssize(op.attributes.Ints("axis")));
  if (IsAmong(type, {"conv3d", "pool3d"})) return floats(5);
  if (type.find("conv2d") != type.npos || type.find("_interp") != type.npos ||
      IsAmong(type, {"batch_norm", "instance_norm", "pad2d", "pool2d"})) {
    return floats(4);
  }
  // A model with padded sequences multiplies its mask of [batch, length, 1] by itself.
  if (type == "rnn" || (type.starts_with("matmul") && id_rank == 3)) return floats(3);
  return std::nullopt;
}

/// The operator of Paddle 1 takes ids with a last axis of size 1, and one axis fewer with LoD.
int64_t RankOfIds(const Program& program) {
  const auto& used = program.info.operators;
  const bool is_padded = used.contains("lookup_table") && used.contains("layer_norm");
  return is_padded ? 3 : 2;
}

void GuessType(Program& program, VariableId input) {
  Variable& variable = program.variables[input];
  const int64_t id_rank = RankOfIds(program);
  std::optional<Guess> guess;
  Follow(program, input, [&](Operation& op, std::string_view slot) {
    if (!guess) guess = GuessFrom(op, slot, id_rank);
    return (op.type.find("elementwise_") != op.type.npos && slot == "X") ||
           IsAmong(op.type, {"assign", "calib", "concat", "dropout", "io_copy", "layout", "relu",
                             "scale", "split"});
  });
  const bool is_picture = program.inputs.size() == 1 && program.info.operators.contains("conv2d");
  const auto [dtype, rank] = guess.value_or(Guess{DType::kFloat32, is_picture ? 4 : 2});
  variable.dtype = dtype;
  variable.shape.assign(rank, -1);
}

}  // namespace

void CompleteInputs(Program& program) {
  for (const Port& input : program.inputs) {
    if (program.variables[input.variable].shape.empty()) GuessType(program, input.variable);
  }
}

}  // namespace proa::core::paddle::lite
