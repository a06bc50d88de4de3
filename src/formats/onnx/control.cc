#include <algorithm>

#include "formats/onnx/converters.h"
#include "formats/onnx/document.h"
#include "formats/onnx/tensor_proto.h"
#include "ops/flow.h"
#include "ops/lists.h"

// A loop's state is the values that the model carries, and then a list for each scan output.

namespace proa::core::onnx {
namespace {

Values InputsFrom(Site& op, size_t first) {
  Values inputs;
  for (size_t index = first; index < op.input_count(); ++index) inputs.push_back(op.Input(index));
  return inputs;
}

void SetOutputs(Site& op, const Values& results) {
  Require(op.outputs().size() <= results.size(), "it has {} outputs for {} results",
          op.outputs().size(), results.size());
  for (size_t index = 0; index < results.size(); ++index) op.SetOutput(index, results[index]);
}

Values InitialState(GraphBuilder& b, Values carried, size_t results) {
  Require(carried.size() <= results, "it carries {} values, but its body gives {}", carried.size(),
          results);
  carried.resize(results, lists::Of(b, {}));
  return carried;
}

Values NextState(GraphBuilder& b, const Values& state, size_t carried, Values results) {
  for (size_t i = carried; i < state.size(); ++i) {
    results[i] = lists::Appended(b, state[i], results[i]);
  }
  return results;
}

/// If the body is known never to run, only its declaration tells the items' type.
Value ScanOutput(GraphBuilder& b, Value list, const DeclaredValue& item) {
  if (lists::ItemType(list)) return lists::Stacked(b, list, 0);
  Dims shape = {0};
  for (const DeclaredSize& size : item.shape.value_or(std::vector<DeclaredSize>())) {
    shape.emplace_back(std::max<int64_t>(size.value, 0));
  }
  return compose::Fill(b, std::move(shape), 0, ElementType(item.element_type));
}

void ConvertIf(Site& op, GraphBuilder& b) {
  const Subgraph& then_branch = op.GraphAttribute("then_branch");
  const Subgraph& else_branch = op.GraphAttribute("else_branch");
  SetOutputs(op, BuildBranch(b, op.Input(0), [&](bool condition) {
               return (condition ? then_branch : else_branch).convert({});
             }));
}

/// A body may declare the turn and the condition as vectors of one element.
Value AsDeclared(GraphBuilder& b, Value scalar, const DeclaredValue& input) {
  return compose::Reshaped(b, scalar, input.shape && input.shape->size() == 1 ? Dims{1} : Dims());
}

/// The body's condition counts even if the node has none, as it does in ONNX Runtime.
void ConvertLoop(Site& op, GraphBuilder& b) {
  const Subgraph& body = op.GraphAttribute("body");
  const GraphProto& proto = *body.proto;
  Require(proto.inputs.size() >= 2 && !proto.outputs.empty(), "its body has no condition");
  const Value limit = op.Optional(0);
  const Value yes = b.Scalar(1, DType::kBool);
  const auto number = [&](const Dim& turn) { return b.FromSizes({turn}, DType::kInt64, Shape()); };
  const auto goes_on = [&](Value condition, const Dim& turn) {
    condition = compose::Reshaped(b, condition, {});
    if (!limit || condition.scalar() == 0) return condition;
    const Value below =
        compose::Compared(b, Compare::Fn::kLess, number(turn), compose::Reshaped(b, limit, {}));
    return condition.scalar() ? below : compose::And(b, condition, below);
  };

  const Values initial = InputsFrom(op, 2);
  const auto build_turn = [&](const Dim& turn, const Values& state) {
    Values arguments = {AsDeclared(b, number(turn), proto.inputs[0]),
                        AsDeclared(b, yes, proto.inputs[1])};
    arguments.insert(arguments.end(), state.begin(), state.begin() + std::ssize(initial));
    const Values results = body.convert(arguments);
    return TurnResult{goes_on(results[0], turn + 1),
                      NextState(b, state, initial.size(), {results.begin() + 1, results.end()})};
  };
  Values state = BuildLoop(b, goes_on(op.Optional(1) ? op.Input(1) : yes, 0),
                           InitialState(b, initial, proto.outputs.size() - 1), build_turn);
  for (size_t i = initial.size(); i < state.size(); ++i) {
    state[i] = ScanOutput(b, state[i], proto.outputs[i + 1]);
  }
  SetOutputs(op, state);
}

/// The last carried values, which come first among the inputs, and then the stacked outputs.
Values Scanned(GraphBuilder& b, const Values& inputs, int64_t carried,
               const std::vector<DeclaredValue>& results, FunctionRef<Values(const Values&)> step) {
  const auto sequences = inputs.begin() + carried;
  Values state =
      BuildScan(b, {inputs.begin(), sequences}, {sequences, inputs.end()}, results.size(), step);
  for (size_t i = carried; i < state.size(); ++i) state[i] = ScanOutput(b, state[i], results[i]);
  return state;
}

void ConvertScan(Site& op, GraphBuilder& b) {
  // In opset 8 all inputs and outputs have a batch axis first, and input 0 is the lengths.
  const bool is_batched = op.opset() < 9;
  const Subgraph& body = op.GraphAttribute("body");
  const Values inputs = InputsFrom(op, is_batched ? 1 : 0);
  const int64_t scanned = op.Int("num_scan_inputs");
  const int64_t carried = std::ssize(inputs) - std::clamp<int64_t>(scanned, 0, std::ssize(inputs));
  const int64_t stacked = std::ssize(body.proto->outputs) - carried;
  Require(scanned > 0 && scanned <= std::ssize(inputs) && stacked >= 0,
          "cannot scan {} of {} inputs with a body of {} outputs", scanned, inputs.size(),
          body.proto->outputs.size());
  const std::vector<int64_t> input_axes = op.Ints("scan_input_axes", scanned, 0);
  const std::vector<int64_t> input_reversed =
      op.Ints(is_batched ? "directions" : "scan_input_directions", scanned, 0);
  const std::vector<int64_t> output_axes = op.Ints("scan_output_axes", stacked, 0);
  const std::vector<int64_t> output_reversed = op.Ints("scan_output_directions", stacked, 0);

  const auto scan = [&](Values values) {
    for (int64_t i = 0; i < scanned; ++i) {
      Value& x = values[carried + i];
      x = compose::MoveAxis(b, x, input_axes[i], 0);
      if (input_reversed[i] != 0) x = compose::Flipped(b, x, 0);
    }
    values = Scanned(b, values, carried, body.proto->outputs, body.convert);
    for (int64_t i = 0; i < stacked; ++i) {
      Value& y = values[carried + i];
      y = compose::MoveAxis(b, output_reversed[i] != 0 ? compose::Flipped(b, y, 0) : y, 0,
                            output_axes[i]);
    }
    return values;
  };
  SetOutputs(op, is_batched ? Scanned(b, inputs, 0, body.proto->outputs, scan) : scan(inputs));
}

void ConvertSequenceMap(Site& op, GraphBuilder& b) {
  const Subgraph& body = op.GraphAttribute("body");
  const Values inputs = op.AllInputs();
  const Values nothing = InitialState(b, {}, body.proto->outputs.size());
  const auto build_turn = [&](const Dim& turn, const Values& mapped) {
    Values arguments;
    for (const Value x : inputs)
      arguments.push_back(lists::IsList(x) ? lists::Item(b, x, turn) : x);
    return NextState(b, mapped, 0, body.convert(arguments));
  };
  SetOutputs(op, BuildCountedLoop(b, lists::Length(inputs[0]), nothing, build_turn));
}

}  // namespace

Family ControlConverters() {
  static constexpr Converter<Site> kConverters[] = {
      {"If", ConvertIf},
      {"Loop", ConvertLoop},
      {"Scan", ConvertScan},
      {"SequenceMap", ConvertSequenceMap},
  };
  return kConverters;
}

}  // namespace proa::core::onnx
