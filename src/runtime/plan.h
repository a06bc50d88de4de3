#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "runtime/arena_layout.h"
#include "runtime/batch.h"
#include "runtime/lowering.h"
#include "runtime/size_program.h"

namespace proa::core {

/// Everything about running a graph that can be settled before its input is known. It is made once,
/// and then only read.
///
/// Sizes are kept in two steps. The size program computes each distinct formula into a register,
/// and `size_table` lists registers so that each shape is a contiguous range of it.
struct Plan {
  /// A tensor as a stage sees it. Reshapes make several of these share a buffer.
  struct Operand {
    DType dtype = DType::kFloat32;
    /// A range of `size_table`.
    Range shape;
    /// None for a constant that the kernel has packed, and for a value within a unit.
    std::optional<size_t> buffer;
    bool present = false;
  };

  struct Buffer {
    /// The operand that first holds it, which gives its size.
    Operand first;
    bool on_device = false;
    std::optional<Tensor> constant = {};
  };

  struct Stage {
    Op op;
    std::string origin;
    std::string description;
    std::string kernel_name;
    std::unique_ptr<Kernel> kernel;
    /// Ranges of `operands`.
    Range inputs;
    Range outputs;
    /// A range of `size_table`.
    Range parameters;
    /// The first output's, for reports.
    Dims shape;
    bool on_device = false;
  };

  /// Stages that start and end together.
  struct Unit {
    Range stages;
    /// Null for a single stage.
    std::unique_ptr<Schedule> schedule;
  };

  struct Check {
    Constraint constraint;
    SizeProgram::Register actual;
    SizeProgram::Register wanted;
  };

  struct Output {
    std::string name;
    Operand operand;
    std::vector<int64_t> dropped_if_one;
    /// The segment whose stage writes straight into the caller's tensor. Without one, the output is
    /// an input, a constant or another output, and is copied at the end.
    std::optional<size_t> segment;
    /// Whether it is the elements or a level of a ragged output.
    bool is_ragged = false;
  };

  /// A value on its way across a boundary of a loop or branch.
  struct Handover {
    Operand from;
    /// The buffer that then holds it.
    size_t buffer;
    /// For each axis, the symbol that takes its size, if any.
    std::vector<std::optional<int>> symbols;
    /// Where a loop keeps it. Without one, the buffer only comes to share the memory of `from`.
    std::optional<size_t> store;
  };

  struct Jump {
    /// One past the last ends the run.
    size_t segment = 0;
    std::vector<Handover> handovers = {};
    /// For a jump to the top of a loop, the symbol that counts its turns.
    std::optional<int> turn = {};
  };

  /// A result that a stage writes straight into a loop's store.
  struct Stored {
    Operand operand;
    size_t store;
    /// Whether it updates the current value, or is the next one.
    bool in_place;
  };

  struct Arena {
    /// In the order that `layout` numbers them.
    std::vector<size_t> buffers;
    ArenaLayout layout;
  };

  /// Stages whose sizes are all known when the first of them starts. Most plans have just one.
  struct Segment {
    Range instructions;
    Range sizes;
    Range units;
    std::vector<Check> checks;
    /// For the buffers that start their life here.
    Arena host_arena;
    Arena device_arena;
    /// The symbols that the elements of `bound_from` are bound to, after the last stage.
    std::vector<int> bound_symbols;
    Operand bound_from;
    std::vector<Stored> stored;
    /// The run goes on by `next`, unless there is a condition and it is false.
    Operand condition;
    Jump next;
    Jump otherwise;
  };

  /// Input i is buffer i. For each of its axes, the symbol that takes its size, if any.
  std::vector<std::vector<std::optional<int>>> input_symbols;
  std::vector<Output> outputs;
  std::vector<Segment> segments;
  std::vector<Unit> units;
  std::vector<Stage> stages;
  std::vector<Operand> operands;
  std::vector<Buffer> buffers;
  size_t stores = 0;
  SizeProgram size_program;
  std::vector<SizeProgram::Register> size_table;
  /// Null for a plan that only the host runs.
  std::shared_ptr<const Device> device = {};
  /// If a run may take its batch in parts, with the inputs' and outputs' buffers that have it.
  std::optional<SeparableBatch> batch = {};
  std::vector<size_t> batched_buffers = {};
};

/// The plan keeps no reference to the graph. A value that is read on the side where it does not lie
/// is copied once, as soon as it exists. An input lies on the device if only that reads it.
Plan MakePlan(const Graph& graph, Lowering lowering, std::shared_ptr<const Device> device = {});

/// The symbol that an input's size is, if it is not a constant.
std::optional<int> SymbolOfInputSize(const Dim& size);

}  // namespace proa::core
