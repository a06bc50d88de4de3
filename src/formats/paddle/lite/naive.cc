#include "formats/paddle/lite/naive.h"

#include <array>

#include "base/function_ref.h"
#include "formats/paddle/element_types.h"

namespace proa::core::paddle::lite {
namespace {

/// From 7 on, these are not the numbers of ProgramDesc.
enum TypeCode { kLastShared = 6, kUInt8 = 8, kInt8, kDenseTensor, kArray = 16 };

std::optional<DType> NaiveElementType(int32_t code) {
  if (code == kUInt8) return DType::kUInt8;
  if (code == kInt8) return DType::kInt8;
  return code <= kLastShared ? FindElementType(code) : std::nullopt;
}

class Reader : public Cursor {
 public:
  using Cursor::Cursor;

  /// Each item takes some bytes, so a false count soon runs into the end.
  void ForEach(FunctionRef<void()> read_item) {
    for (auto count = Take<uint64_t>(); count > 0; --count) read_item();
  }

  BlockDesc Block() {
    BlockDesc block;
    Take(2 * sizeof(int32_t));  // Its position, and its parent's.
    ForEach([&] { AddVariable(block); });
    ForEach([&] { block.ops.push_back(Op()); });
    Take<int32_t>();  // The forward block.
    return block;
  }

  void AddParameterTo(Document& document, const Bytes& file) {
    const std::string name = Text();
    Take(sizeof(uint32_t) + sizeof(uint64_t));  // The model's version, and the levels of LoD.
    ForEach([&] { List<uint64_t>(); });
    Take<uint32_t>();  // The tensor's version.
    Variable type = TensorDesc();
    AddParameter(document, name, type.dtype, std::move(type.shape), file, Take(Take<uint64_t>()));
  }

  void RequireEnd() const {
    Require(remaining() == 0, "the file is damaged: {} bytes are left over", remaining());
  }

 private:
  std::string Text() { return std::string(Take(Take<uint64_t>())); }

  std::vector<std::string> Texts() {
    std::vector<std::string> texts;
    ForEach([&] { texts.push_back(Text()); });
    return texts;
  }

  template <class T>
  decltype(Widened<T>({})) One() {
    return Widened<T>(Take(sizeof(T)));
  }

  template <class T>
  decltype(Widened<T>({})) List() {
    // The limit only keeps the product from overflowing.
    return Widened<T>(Take(std::min<uint64_t>(Take<uint64_t>(), SIZE_MAX / sizeof(T)) * sizeof(T)));
  }

  Variable TensorDesc() {
    return {.dtype = NaiveElementType(Take<int32_t>()), .shape = List<int64_t>()};
  }

  Variable DenseDesc() {
    Variable variable = TensorDesc();
    Take<int32_t>();  // The levels of LoD, which the converter leaves at 0.
    return variable;
  }

  void AddVariable(BlockDesc& block) {
    const std::string name = Text();
    const auto kind = Take<int32_t>();
    const bool is_dense = kind == kDenseTensor;
    TensorDesc();
    Variable dense = DenseDesc();
    // What it would be as an array, a reader or a tuple.
    DenseDesc();
    ForEach([&] { DenseDesc(); });
    List<int32_t>();
    if (Take<uint8_t>() != 0 && is_dense) block.persistent.push_back(name);
    block.variables.push_back(is_dense ? std::move(dense) : Variable{.is_array = kind == kArray});
    block.variables.back().name = name;
  }

  Slots NamedSlots() {
    Slots slots;
    ForEach([&] {
      const std::string name = Text();
      if (auto variables = Texts(); !variables.empty()) slots[name] = std::move(variables);
    });
    return slots;
  }

  Attributes::Content AttributeValue() {
    const auto type = Take<uint32_t>();
    // There is a value of every type, in the order of AttributeType.
    std::array values = std::to_array<Attributes::Content>(
        {One<int32_t>(), One<float>(), std::vector{Text()}, List<int32_t>(), List<float>(), Texts(),
         One<uint8_t>(), List<uint8_t>(), One<int32_t>(), One<int64_t>(), List<int32_t>(),
         List<int64_t>()});
    return type < values.size() ? std::move(values[type]) : Attributes::Opaque{};
  }

  OpDesc Op() {
    OpDesc op = {Text(), NamedSlots(), NamedSlots()};
    ForEach([&] {
      const std::string name = Text();
      op.attributes[name] = AttributeValue();
    });
    Take<uint8_t>();  // Whether it is a target of training.
    return op;
  }
};

}  // namespace

Document ReadNaiveProgram(std::string_view stored) {
  Document document;
  Reader reader(stored);
  reader.ForEach([&] { document.blocks.push_back(reader.Block()); });
  reader.Take<int64_t>();  // The exporter's version.
  reader.RequireEnd();
  return document;
}

void ReadNaiveParameters(const Bytes& file, std::string_view stored, Document& document) {
  Reader reader(stored);
  reader.ForEach([&] { reader.AddParameterTo(document, file); });
  reader.RequireEnd();
}

void ReadNaiveParameter(const Bytes& file, Document& document) {
  Reader reader(file.text());
  reader.AddParameterTo(document, file);
  reader.RequireEnd();
}

}  // namespace proa::core::paddle::lite
