#include "formats/paddle/lite/flat.h"

#include "formats/flatbuffer.h"
#include "formats/paddle/element_types.h"

// Field numbers are those of Paddle-Lite's framework.fbs and param.fbs.

namespace proa::core::paddle::lite {
namespace {

template <class T>
auto One(const FlatTable& table, int field) {
  return decltype(Widened<T>({})){table.Number<T>(field)};
}

template <class T>
auto List(const FlatTable& table, int field) {
  return Widened<T>(table.Elements(field, sizeof(T)));
}

std::vector<std::string> Texts(const FlatTable& table, int field) {
  const std::vector<std::string_view> texts = table.Texts(field);
  return {texts.begin(), texts.end()};
}

Attributes::Content ReadAttributeValue(const FlatTable& attribute) {
  enum Field { kType = 1, kFirstValue, kDoubleValue = 14, kDoubleValues };
  using enum AttributeType;
  const auto type = static_cast<AttributeType>(attribute.Number<int32_t>(kType));
  // The older types each have a field, in their own order.
  const auto field = [&] { return kFirstValue + static_cast<int>(type); };
  switch (type) {
    case kInt:
    case kBlock: return One<int32_t>(attribute, field());
    case kInts:
    case kBlocks: return List<int32_t>(attribute, field());
    case kLong: return One<int64_t>(attribute, field());
    case kLongs: return List<int64_t>(attribute, field());
    case kBool: return One<uint8_t>(attribute, field());
    case kBools: return List<uint8_t>(attribute, field());
    case kFloat: return One<float>(attribute, field());
    case kFloats: return List<float>(attribute, field());
    case kString: return std::vector{std::string(attribute.Text(field()))};
    case kStrings: return Texts(attribute, field());
    case kDouble: return One<double>(attribute, kDoubleValue);
    case kDoubles: return List<double>(attribute, kDoubleValues);
  }
  return Attributes::Opaque{};
}

Slots ReadSlots(const std::vector<FlatTable>& tables) {
  enum Field { kParameter, kArguments };
  Slots slots;
  for (const FlatTable& slot : tables) {
    std::vector<std::string> variables = Texts(slot, kArguments);
    if (!variables.empty()) slots[std::string(slot.Text(kParameter))] = std::move(variables);
  }
  return slots;
}

OpDesc ReadOp(const FlatTable& table) {
  enum Field { kType, kInputs, kOutputs, kAttributes };
  enum AttributeField { kName };
  OpDesc op = {std::string(table.Text(kType)), ReadSlots(table.Tables(kInputs)),
               ReadSlots(table.Tables(kOutputs))};
  for (const FlatTable& attribute : table.Tables(kAttributes)) {
    op.attributes[std::string(attribute.Text(kName))] = ReadAttributeValue(attribute);
  }
  return op;
}

void AddVariable(const FlatTable& table, BlockDesc& block) {
  enum Field { kName, kType, kPersistable };
  enum TypeField { kKind, kDenseTensor = 2 };
  enum DenseField { kTensor };
  enum TensorField { kDataType, kDims };
  enum Kind { kDense = 7, kArray = 13 };
  Variable& variable = block.variables.emplace_back(Variable{std::string(table.Text(kName))});
  const FlatTable type = table.Table(kType);
  variable.is_array = type.Number<int32_t>(kKind) == kArray;
  if (type.Number<int32_t>(kKind) != kDense) return;
  const FlatTable tensor = type.Table(kDenseTensor).Table(kTensor);
  variable.dtype = FindElementType(tensor.Number<int32_t>(kDataType));
  variable.shape = List<int64_t>(tensor, kDims);
  if (table.Number<uint8_t>(kPersistable) != 0) block.persistent.push_back(variable.name);
}

void ReadParameter(const FlatTable& parameter, Document& document) {
  enum Field { kName = 1, kTensor = 3 };
  enum TensorField { kDims = 2, kDataType, kData };
  const FlatTable tensor = parameter.Table(kTensor);
  AddParameter(document, parameter.Text(kName), FindElementType(tensor.Number<int32_t>(kDataType)),
               List<int64_t>(tensor, kDims), tensor.buffer(), tensor.Elements(kData, 1));
}

}  // namespace

Document ReadFlatProgram(std::string_view stored) {
  enum Field { kBlocks };
  enum BlockField { kVariables = 2, kOps };
  Document document;
  for (const FlatTable& table : FlatTable(stored).Tables(kBlocks)) {
    BlockDesc& block = document.blocks.emplace_back();
    for (const FlatTable& variable : table.Tables(kVariables)) AddVariable(variable, block);
    for (const FlatTable& op : table.Tables(kOps)) block.ops.push_back(ReadOp(op));
  }
  return document;
}

void ReadFlatParameters(std::string_view stored, Document& document) {
  enum Field { kParameters };
  for (const FlatTable& parameter : FlatTable(stored).Tables(kParameters)) {
    ReadParameter(parameter, document);
  }
}

void ReadStreamedParameters(std::string_view stored, Document& document) {
  Cursor cursor(stored);
  cursor.Take<uint16_t>();               // The stream's version.
  cursor.Take(cursor.Take<uint16_t>());  // Room for notes.
  Cursor header(cursor.Take(cursor.Take<uint16_t>()));
  for (auto count = header.Take<uint16_t>(); count > 0; --count) {
    const std::string_view record = cursor.Take(cursor.Take<uint32_t>());
    Cursor buffer(record);
    buffer.Take(Cursor(record).Take<uint32_t>());  // A record starts with its buffer's offset.
    ReadParameter(FlatTable(buffer.Take(buffer.remaining())), document);
  }
  Require(cursor.remaining() == 0, "the file is damaged: {} bytes are left over",
          cursor.remaining());
}

}  // namespace proa::core::paddle::lite
