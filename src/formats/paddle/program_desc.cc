#include "formats/paddle/program_desc.h"

#include <unordered_map>
#include <unordered_set>

#include "base/check.h"
#include "formats/paddle/element_types.h"
#include "formats/paddle/inert_attributes.h"
#include "formats/protobuf.h"

// Field numbers are those of Paddle's framework.proto.

namespace proa::core::paddle {
namespace {

enum BlockField { kVars = 3, kOps };
enum OpField { kInputs = 1, kOutputs, kOpType, kAttrs };

/// The values of an OpDesc.Attr, whichever of its many fields they are in.
struct AttributeValues {
  std::vector<int64_t> integers;
  std::vector<double> floats;
  std::vector<std::string> texts;
  std::vector<std::string_view> variables;
  bool opaque = false;

  void AppendScalar(std::string_view message) {
    enum Field { kBool = 2, kInt, kReal, kComplex };
    for (ProtoReader reader(message); reader.Next();) {
      if (reader.field() == kBool || reader.field() == kInt) reader.AppendInts(integers);
      if (reader.field() == kReal) reader.AppendDoubles(floats);
      opaque |= reader.field() == kComplex;
    }
  }

  Attributes::Content Content() && {
    if (opaque || (!floats.empty() && !integers.empty())) return Attributes::Opaque{};
    if (!texts.empty()) return std::move(texts);
    if (!floats.empty()) return std::move(floats);
    return std::move(integers);
  }
};

AttributeValues ReadAttributeValues(std::string_view message) {
  // clang-format off
  enum Field {
    kInt = 3, kFloat, kString, kInts, kFloats, kStrings, kBool = 10, kBools, kBlock, kLong, kBlocks,
    kLongs, kDoubles, kVar, kVarList, kDouble, kScalar, kScalars,
  };
  // clang-format on
  AttributeValues values;
  for (ProtoReader reader(message); reader.Next();) {
    switch (reader.field()) {
      case kInt:
      case kInts:
      case kBool:
      case kBools:
      case kBlock:
      case kLong:
      case kLongs: reader.AppendInts(values.integers); break;
      case kFloat:
      case kFloats: reader.AppendFloats(values.floats); break;
      case kDouble:
      case kDoubles: reader.AppendDoubles(values.floats); break;
      case kString:
      case kStrings: values.texts.emplace_back(reader.Text()); break;
      case kVar:
      case kVarList: values.variables.push_back(reader.Text()); break;
      case kScalar:
      case kScalars: values.AppendScalar(reader.Text()); break;
      case kBlocks: values.opaque = true; break;
      default: break;
    }
  }
  return values;
}

/// Stops at the name, which comes first, so that a long call stack after it is never looked at.
std::string_view AttributeName(std::string_view message) {
  enum Field { kName = 1 };
  for (ProtoReader reader(message); reader.Next();) {
    if (reader.field() == kName) return reader.Text();
  }
  Fail("the file is damaged: an attribute has no name");
}

class Reader {
 public:
  Program Read(std::string_view file) && {
    enum Field { kBlocks = 1 };
    for (ProtoReader reader(file); reader.Next();) {
      if (reader.field() == kBlocks) ReadBlock(reader.Text());
    }
    program_.Sort();
    return std::move(program_);
  }

 private:
  VariableId IdOf(std::string_view name) {
    const auto [entry, is_new] = ids_.try_emplace(name);
    if (is_new) entry->second = program_.Declare({std::string(name)});
    return entry->second;
  }

  void ReadBlock(std::string_view message) {
    if (block_ > 0) program_.sub_blocks.emplace_back();
    for (ProtoReader reader(message); reader.Next();) {
      if (reader.field() == kVars) ReadVariable(reader.Text());
      if (reader.field() == kOps) Add(ReadOperation(reader.Text()));
    }
    ++block_;
  }

  void ReadVariable(std::string_view message) {
    enum VarField { kName = 1, kType, kPersistable };
    enum TypeField { kKind = 1, kDenseTensor = 3 };
    enum DenseField { kTensor = 1, kLodLevel };
    enum Kind { kDense = 7, kFeedList = 9, kFetchList, kArray = 13, kRaw = 17 };
    const VariableId id = IdOf(TextField(message, kName));
    if (!declared_.insert(id).second) return;
    const std::string_view type = TextField(message, kType);
    const int64_t kind = IntField(type, kKind);
    program_.variables[id].is_array = kind == kArray;
    program_.variables[id].block = block_;
    if (kind == kDense) {
      const std::string_view dense = TextField(type, kDenseTensor);
      ReadTensorDesc(TextField(dense, kTensor), program_.variables[id]);
      program_.variables[id].lod_level = IntField(dense, kLodLevel);
    }
    const bool holds_data = block_ == 0 && kind != kFeedList && kind != kFetchList && kind != kRaw;
    if (holds_data && IntField(message, kPersistable) != 0) program_.parameters.push_back(id);
  }

  void ReadSlot(std::string_view message, std::vector<Slot>& slots) {
    enum Field { kParameter = 1, kArguments };
    Slot slot;
    for (ProtoReader reader(message); reader.Next();) {
      if (reader.field() == kParameter) slot.name = reader.Text();
      if (reader.field() == kArguments) slot.variables.push_back(IdOf(reader.Text()));
    }
    if (!slot.variables.empty()) slots.push_back(std::move(slot));
  }

  void ReadAttribute(std::string_view message, Operation& op) {
    const std::string_view name = AttributeName(message);
    if (IsInert(name)) return;
    AttributeValues values = ReadAttributeValues(message);
    if (!values.variables.empty()) {
      Slot& slot = op.inputs.emplace_back(Slot{std::string(name)});
      for (const std::string_view variable : values.variables) {
        slot.variables.push_back(IdOf(variable));
      }
      return;
    }
    Attributes::Content content = std::move(values).Content();
    if (!IsIdleFusion(name, content)) op.attributes.Add(name, std::move(content));
  }

  Operation ReadOperation(std::string_view message) {
    Operation op;
    for (ProtoReader reader(message); reader.Next();) {
      switch (reader.field()) {
        case kInputs: ReadSlot(reader.Text(), op.inputs); break;
        case kOutputs: ReadSlot(reader.Text(), op.outputs); break;
        case kOpType: op.type = op.source_type = reader.Text(); break;
        case kAttrs: ReadAttribute(reader.Text(), op); break;
        default: break;
      }
    }
    Require(!op.type.empty(), "the file is damaged: an operation has no type");
    return op;
  }

  Port PortOf(Operation& op, const std::vector<Slot>& slots) const {
    Require(slots.size() == 1, "the file is damaged: a {} must name one variable", op.type);
    const VariableId id = slots[0].variables[0];
    return {program_.variables[id].name, id, op.attributes.Int("col", 0)};
  }

  void Add(Operation op) {
    if (op.type == "feed") return program_.inputs.push_back(PortOf(op, op.outputs));
    if (op.type == "fetch") return program_.outputs.push_back(PortOf(op, op.inputs));
    ++program_.info.operators[op.type];
    (block_ == 0 ? program_.operations : program_.sub_blocks.back()).push_back(std::move(op));
  }

  Program program_ = {.info = {.format = "paddle"}};
  std::unordered_map<std::string_view, VariableId> ids_;
  std::unordered_set<VariableId> declared_;
  size_t block_ = 0;
};

}  // namespace

Program ReadProgramDesc(std::string_view file) { return Reader().Read(file); }

void ReadTensorDesc(std::string_view message, Variable& variable) {
  enum Field { kDataType = 1, kDims };
  for (ProtoReader reader(message); reader.Next();) {
    if (reader.field() == kDataType) variable.dtype = FindElementType(reader.Int());
    if (reader.field() == kDims) reader.AppendInts(variable.shape);
  }
}

}  // namespace proa::core::paddle
