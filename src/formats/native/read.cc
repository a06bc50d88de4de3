#include <bit>
#include <cstring>

#include "formats/native/native.h"
#include "formats/native/schema.h"
#include "formats/protobuf.h"
#include "formats/weights.h"
#include "ops/builder.h"
#include "ops/catalog.h"
#include "tensor/dtype_names.h"

namespace proa::core::native {
namespace {

Header CheckedHeader(std::string_view file) {
  Header header = {};
  Require(file.size() >= sizeof(Header), "the file is cut short, within its header");
  std::memcpy(&header, file.data(), sizeof(Header));
  Require<UnsupportedError>(
      header.version == kVersion,
      "the file has version {} of the .proa format, and proa {} reads version "
      "{}; upgrade proa, or build the file again from its source model",
      header.version, PROA_VERSION, kVersion);
  Require(header.file_size == file.size(), "the file is {}: it has {} bytes, and should have {}",
          file.size() < header.file_size ? "cut short" : "damaged", file.size(), header.file_size);
  Require(header.checksum == ChecksumOf(file) && header.graph_size <= file.size() - sizeof(Header),
          "the file is damaged: its checksum does not match");
  return header;
}

template <class Enum>
Enum EnumField(std::string_view message, uint32_t field, Enum last) {
  const int64_t number = IntField(message, field);
  Require(number >= 0 && number <= static_cast<int64_t>(last), "kind {} is unknown", number);
  return static_cast<Enum>(number);
}

std::vector<int64_t> IntsField(std::string_view message, uint32_t field) {
  std::vector<int64_t> numbers;
  for (ProtoReader reader(message); reader.Next();) {
    if (reader.field() == field) reader.AppendInts(numbers);
  }
  return numbers;
}

template <class T>
const T& Numbered(const std::vector<T>& items, int64_t number) {
  Require(number >= 0 && number < std::ssize(items), "item {} is used before it is defined",
          number);
  return items[number];
}

class GraphReader {
 public:
  GraphReader(const Bytes& file, size_t graph_end) : file_(file), next_elements_(graph_end) {}

  Model Read(std::string_view message) && {
    for (ProtoReader reader(message); reader.Next();) ReadItem(reader);
    return std::move(model_);
  }

 private:
  Constraints& sizes() { return model_.graph.constraints(); }

  void ReadItem(ProtoReader& reader) {
    const uint32_t field = reader.field();
    if (field == graph::kParameters || field == graph::kParameterBytes) {
      ModelInfo& info = model_.info;
      (field == graph::kParameters ? info.parameters : info.parameter_bytes) = reader.Int();
      return;
    }
    const std::string_view item = reader.Text();
    const auto key = [&] { return std::string(TextField(item, entry::kKey)); };
    switch (field) {
      case graph::kFormat: model_.info.format = item; return;
      case graph::kOperator: model_.info.operators[key()] = IntField(item, entry::kValue); return;
      case graph::kMetadata: model_.metadata[key()] = TextField(item, entry::kValue); return;
      case graph::kSymbol: return ReadSymbol(item);
      case graph::kAtom: return atoms_.push_back(ReadAtom(item));
      case graph::kConstraint: return ReadConstraint(item);
      case graph::kInput: return ReadInput(item);
      case graph::kConstant: return ReadConstant(item);
      case graph::kNode: return ReadNode(item);
      case graph::kOutput: return ReadOutput(item);
      default: Fail<UnsupportedError>("field {} of the graph is unknown", field);
    }
  }

  Dim ReadSize(std::string_view message) const {
    Dim sum = 0;
    for (ProtoReader reader(message); reader.Next();) {
      std::vector<int64_t> numbers;
      reader.AppendInts(numbers);
      Dim term = numbers.empty() ? 0 : numbers[0];
      for (size_t i = 1; i < numbers.size(); ++i) term = term * Numbered(atoms_, numbers[i]);
      sum = sum + term;
    }
    return sum;
  }

  void ReadSymbol(std::string_view message) {
    std::string name(TextField(message, symbol::kName));
    const std::vector<int64_t> declared = IntsField(message, symbol::kDeclared);
    atoms_.push_back(IntField(message, symbol::kIsSigned) != 0
                         ? sizes().NewSignedSymbol(std::move(name))
                         : sizes().NewSymbol(std::move(name), declared.empty()
                                                                  ? std::nullopt
                                                                  : std::optional(declared[0])));
  }

  /// Bounds are worked out anew, since shape rules rely on them.
  Dim ReadAtom(std::string_view message) const {
    const Dim a = ReadSize(TextField(message, atom::kA));
    const Dim b = ReadSize(TextField(message, atom::kB));
    switch (EnumField(message, atom::kKind, Atom::Kind::kScale)) {
      case Atom::Kind::kFloorDiv: return FloorDiv(a, b);
      case Atom::Kind::kMin: return Min(a, b);
      case Atom::Kind::kMax: return Max(a, b);
      case Atom::Kind::kBroadcast: return BroadcastSize(a, b);
      case Atom::Kind::kScale:
        return Scaled(a, std::bit_cast<float>(static_cast<uint32_t>(b.offset())));
      case Atom::Kind::kSymbol: break;
    }
    Fail("an atom cannot be a symbol");
  }

  void ReadConstraint(std::string_view message) {
    using enum Constraint::Kind;
    const Dim actual = ReadSize(TextField(message, constraint::kActual));
    const Dim wanted = ReadSize(TextField(message, constraint::kWanted));
    const std::string_view subject = TextField(message, constraint::kSubject);
    sizes().set_origin(std::string(TextField(message, constraint::kOrigin)));
    const Region around = sizes().region();
    sizes().set_region(IntField(message, constraint::kRegion));
    switch (EnumField(message, constraint::kKind, kNever)) {
      case kEqual: sizes().RequireEqual(actual, wanted, subject); break;
      case kAtLeast: sizes().RequireAtLeast(actual, wanted, subject); break;
      case kEqualOrOne: sizes().RequireBroadcastsTo({&actual, 1}, {&wanted, 1}); break;
      case kNever: sizes().Forbid(std::string(subject)); break;
    }
    sizes().set_region(around);
  }

  TensorType ReadType(std::string_view message) const {
    TensorType type = {DTypeNamed(TextField(message, tensor::kDType))};
    for (ProtoReader reader(message); reader.Next();) {
      if (reader.field() == tensor::kSize) type.shape.push_back(ReadSize(reader.Text()));
    }
    return type;
  }

  void ReadInput(std::string_view message) {
    TensorType type = ReadType(message);
    for (const Dim& dim : type.shape) {
      Require(dim.lower() >= 0 && (dim.constant() || dim == Numbered(atoms_, SymbolsOf(dim)[0])),
              "an input cannot have the size {}", dim);
    }
    values_.push_back(
        model_.graph.AddInput(std::string(TextField(message, tensor::kName)), std::move(type),
                              EnumField(message, tensor::kPart, Part::kColumnValues)));
  }

  void ReadConstant(std::string_view message) {
    const TensorType type = ReadType(message);
    const std::optional<Shape> shape = Constants(type.shape);
    Require(shape.has_value(), "a constant cannot be {}", type);
    const size_t begin = RoundUp(static_cast<int64_t>(next_elements_), kElementAlignment);
    Require(begin <= file_.size, "a constant's elements are missing");
    const std::string_view stored = file_.text().substr(begin, StoredSize(type.dtype, *shape));
    next_elements_ = begin + stored.size();
    values_.push_back(model_.graph.AddConstant(StoredTensor(file_, stored, type.dtype, *shape)));
  }

  Field ReadAttribute(std::string_view message) const {
    Dims dims;
    std::vector<double> floats;
    std::vector<std::string> texts;
    for (ProtoReader reader(message); reader.Next();) {
      if (reader.field() == attribute::kSize) dims.push_back(ReadSize(reader.Text()));
      if (reader.field() == attribute::kFloat) reader.AppendDoubles(floats);
      if (reader.field() == attribute::kText) texts.emplace_back(reader.Text());
    }
    return !floats.empty() ? Field(floats) : !texts.empty() ? Field(texts) : Field(dims);
  }

  void ReadNode(std::string_view message) {
    const std::string_view name = TextField(message, node::kOperator);
    const Op* blank = FindOperator(name);
    if (blank == nullptr) {
      Fail<UnsupportedError>(
          "proa {} has no operator '{}'; upgrade proa, or build the file again "
          "from its source model",
          PROA_VERSION, name);
    }
    sizes().set_origin(std::string(TextField(message, node::kOrigin)));
    try {
      FieldMap fields;
      for (ProtoReader reader(message); reader.Next();) {
        if (reader.field() != node::kAttribute) continue;
        const std::string_view item = reader.Text();
        fields.emplace(TextField(item, attribute::kName), ReadAttribute(item));
      }
      Values operands;
      for (const int64_t number : IntsField(message, node::kOperands)) {
        operands.push_back(Numbered(values_, number));
      }
      const Values results =
          GraphBuilder(model_.graph).AddNode(blank->With(std::move(fields)), std::move(operands));
      values_.insert(values_.end(), results.begin(), results.end());
    } catch (...) {
      RethrowWithContext(sizes().origin());
    }
  }

  void ReadOutput(std::string_view message) {
    const Value value = Numbered(values_, IntField(message, tensor::kValue));
    Require(static_cast<bool>(value), "an output has no value");
    model_.graph.AddOutput({std::string(TextField(message, tensor::kName)), value,
                            IntsField(message, tensor::kDroppedIfOne),
                            EnumField(message, tensor::kPart, Part::kLevel)});
  }

  const Bytes& file_;
  size_t next_elements_;
  Model model_ = {.is_optimized = true};
  /// The symbols, and then the other atoms.
  Dims atoms_;
  Values values_ = {Value()};
};

}  // namespace

Model Read(const Bytes& file) {
  const size_t graph_size = CheckedHeader(file.text()).graph_size;
  Model model = GraphReader(file, sizeof(Header) + graph_size)
                    .Read(file.text().substr(sizeof(Header), graph_size));
  model.graph.ResolveSizes();
  return model;
}

}  // namespace proa::core::native
