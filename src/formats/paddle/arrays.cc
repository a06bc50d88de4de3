#include "formats/paddle/control.h"
#include "formats/paddle/converters.h"
#include "ops/control.h"
#include "ops/lists.h"

namespace proa::core::paddle {
namespace {

Dim OneSize(const Dims& sizes, std::string_view name) {
  Require(sizes.size() == 1, "{} must be one integer, got {}", name, Listed(sizes));
  return sizes[0];
}

void ConvertCreateArray(Site& op, GraphBuilder& b) {
  op.Ignore({"dtype"});  // The first item settles it.
  op.SetOutput(lists::Of(b, {}));
}

void ConvertArrayLength(Site& op, GraphBuilder& b) {
  const Dim length = lists::Length(op.Input("X"));
  op.SetOutput(
      b.FromSizes({length}, DType::kInt64, Shape(op.DeclaredOutput("Out").shape.size(), 1)));
}

void ConvertReadFromArray(Site& op, GraphBuilder& b) {
  op.IgnoreInput("X_W");  // For gradients.
  op.SetOutput(lists::Item(b, op.Input("X"), OneSize(op.Sizes("I"), "I")));
}

void ConvertArrayPop(Site& op, GraphBuilder& b) {
  const Value array = op.Input("X");
  const int64_t position = op.Int("index", -1);
  op.SetOutput("Item", lists::Item(b, array, position));
  op.SetOutput(lists::Erased(b, array, position));
}

void ConvertArrayToTensor(Site& op, GraphBuilder& b) {
  const Value array = op.Input("X");
  const int64_t axis = op.Int("axis", 0);
  op.SetOutput(op.Flag("use_stack") ? lists::Stacked(b, array, axis)
                                    : lists::Concatenated(b, array, axis));
  if (const auto rank = std::ssize(lists::ItemType(array)->shape); -rank <= axis && axis < rank) {
    op.SetOutput("OutIndex", compose::CastTo(b, lists::SizesOn(b, array, axis), DType::kInt32));
  }
}

void ConvertPassOn(Site& op, GraphBuilder&) {
  op.Ignore({"dtype"});
  op.SetOutput(op.Input("X"));
}

Dim StartOfSlice(Site& op) {
  return OneSize(op.Sizes("starts", {"StartsTensor", "StartsTensorList"}), "starts");
}

void ConvertArrayItem(Site& op, GraphBuilder& b) {
  op.SetOutput(lists::Item(b, op.Input("Input"), StartOfSlice(op)));
}

void ConvertSubarray(Site& op, GraphBuilder& b) {
  const Dim start = StartOfSlice(op);
  const Dim end = OneSize(op.Sizes("ends", {"EndsTensor", "EndsTensorList"}), "ends");
  op.SetOutput(lists::Sublist(b, op.Input("Input"), start, end));
}

/// The kind of the output variable tells an item from a list of them.
void ConvertArraySlice(Site& op, GraphBuilder& b) {
  op.Ignore({"axes", "decrease_axis", "infer_flags"});
  if (op.DeclaredOutput("Out").is_array) return ConvertSubarray(op, b);
  op.Ignore({"ends"});
  for (const char* slot : {"EndsTensor", "EndsTensorList"}) op.IgnoreInput(slot);
  ConvertArrayItem(op, b);
}

}  // namespace

Family ControlConverters() {
  static constexpr Converter<Site> kConverters[] = {
      {"array_pop", ConvertArrayPop},           {"create_array", ConvertCreateArray},
      {"lod_array_length", ConvertArrayLength}, {"read_from_array", ConvertReadFromArray},
      {"rnn_memory_helper", ConvertPassOn},     {"slice_array", ConvertSubarray},
      {"slice_array_dense", ConvertArrayItem},  {"tensor_array_to_tensor", ConvertArrayToTensor},
  };
  return kConverters;
}

const ConverterTable<Site>& ArrayConverters() {
  static constexpr Converter<Site> kOverloads[] = {
      {"assign", ConvertPassOn},
      {"slice", ConvertArraySlice},
  };
  static const ConverterTable<Site> kTable = {ControlConverters(), kOverloads};
  return kTable;
}

Signatures ControlSignatures() {
  static constexpr PirSignature kSignatures[] = {
      {"array_length", "lod_array_length"},
      {"array_pop", "array_pop", "X", "", "Out Item"},
      {"array_read", "read_from_array", "X I"},
      {"array_to_tensor", "tensor_array_to_tensor", "X", "", "Out OutIndex"},
      {"array_write_", "write_to_array", "Array X I"},
      {"assign_array", "assign"},
      {"assign_array_", "assign"},
      {"assign_out_", "assign"},
      {"create_array", "create_array", ""},
      {"if", "conditional_block"},
      {"select_input", "select_input", "Mask X Y"},
      {"slice_array", "slice_array", "Input starts ends"},
      {"slice_array_dense", "slice_array_dense", "Input starts"},
      {"while", "while"},
  };
  return kSignatures;
}

}  // namespace proa::core::paddle
