#include <cstring>
#include <protozero/pbf_writer.hpp>
#include <unordered_map>

#include "base/function_ref.h"
#include "formats/native/native.h"
#include "formats/native/schema.h"

namespace proa::core::native {
namespace {

using Message = protozero::pbf_writer;

/// Unlike protozero's nested writers, this keeps a message that is empty.
void AddMessage(Message& parent, uint32_t field, FunctionRef<void(Message&)> fill) {
  std::string bytes;
  Message message(bytes);
  fill(message);
  parent.add_message(field, bytes);
}

class GraphWriter {
 public:
  explicit GraphWriter(const Graph& graph)
      : graph_(graph), is_signed_(graph.constraints().symbols().size()) {}

  /// Atoms come before their uses in the file, but are found only as those are written.
  std::string Write() {
    std::string body;
    Message message(body);
    WriteConstraints(message);
    WriteInputs(message);
    WriteConstants(message);
    for (const Node& node : graph_.nodes()) WriteNode(node, message);
    WriteOutputs(message);
    return Symbols() + atoms_ + body;
  }

  const Values& constants() const { return constants_; }

 private:
  int64_t NumberOf(const std::shared_ptr<const Atom>& own) {
    if (own->kind == Atom::Kind::kSymbol) {
      is_signed_[own->symbol()] = own->lower < 0;
      return own->symbol();
    }
    const Dim key = Dim::Sum(0, {{1, {own}}});
    if (const auto known = atom_numbers_.find(key); known != atom_numbers_.end())
      return known->second;
    Message atoms(atoms_);
    AddMessage(atoms, graph::kAtom, [&](Message& to) {
      to.add_int64(atom::kKind, static_cast<int64_t>(own->kind));
      AddSize(to, atom::kA, own->a);
      AddSize(to, atom::kB, own->b);
    });
    const int64_t number = std::ssize(is_signed_) + std::ssize(atom_numbers_);
    return atom_numbers_[key] = number;
  }

  void AddSize(Message& parent, uint32_t field, const Dim& dim) {
    AddMessage(parent, field, [&](Message& to) {
      to.add_int64(size::kOffset, dim.offset());
      for (const Dim::Term& term : dim.terms()) {
        std::vector<int64_t> numbers = {term.coefficient};
        for (const auto& factor : term.factors) numbers.push_back(NumberOf(factor));
        to.add_packed_int64(size::kTerm, numbers.begin(), numbers.end());
      }
    });
  }

  void Declare(Value value) { value_numbers_.emplace(value, value_numbers_.size()); }

  void AddType(Message& to, Value value) {
    to.add_string(tensor::kDType, std::string(NameOf(value.dtype())));
    for (const Dim& dim : value.shape()) AddSize(to, tensor::kSize, dim);
    Declare(value);
  }

  std::string Symbols() const {
    std::string bytes;
    Message message(bytes);
    for (size_t i = 0; i < is_signed_.size(); ++i) {
      const Symbol& own = graph_.constraints().symbols()[i];
      AddMessage(message, graph::kSymbol, [&](Message& to) {
        to.add_string(symbol::kName, own.name);
        if (own.declared) to.add_int64(symbol::kDeclared, *own.declared);
        to.add_bool(symbol::kIsSigned, is_signed_[i]);
      });
    }
    return bytes;
  }

  void WriteConstraints(Message& message) {
    for (const Constraint& own : graph_.constraints().all()) {
      AddMessage(message, graph::kConstraint, [&](Message& to) {
        to.add_int64(constraint::kKind, static_cast<int64_t>(own.kind));
        AddSize(to, constraint::kActual, own.actual);
        AddSize(to, constraint::kWanted, own.wanted);
        to.add_string(constraint::kSubject, own.subject);
        to.add_string(constraint::kOrigin, own.origin);
        to.add_uint64(constraint::kRegion, own.region);
      });
    }
  }

  void WriteInputs(Message& message) {
    for (const GraphInput& input : graph_.inputs()) {
      AddMessage(message, graph::kInput, [&](Message& to) {
        to.add_string(tensor::kName, input.name);
        to.add_int64(tensor::kPart, static_cast<int64_t>(input.part));
        AddType(to, input.value);
      });
    }
  }

  void WriteConstants(Message& message) {
    const auto write = [&](Value value) {
      if (value_numbers_.contains(value) || value.producer() != nullptr) return;
      AddMessage(message, graph::kConstant, [&](Message& to) { AddType(to, value); });
      constants_.push_back(value);
    };
    for (const Node& node : graph_.nodes()) std::ranges::for_each(node.inputs, write);
    for (const GraphOutput& output : graph_.outputs()) write(output.value);
  }

  void WriteAttribute(const std::string& name, const Field& field, Message& to) {
    to.add_string(attribute::kName, name);
    if (const auto* sizes = std::get_if<Dims>(&field)) {
      for (const Dim& dim : *sizes) AddSize(to, attribute::kSize, dim);
    } else if (const auto* floats = std::get_if<std::vector<double>>(&field)) {
      to.add_packed_double(attribute::kFloat, floats->begin(), floats->end());
    } else {
      for (const std::string& text : std::get<2>(field)) to.add_string(attribute::kText, text);
    }
  }

  void WriteNode(const Node& own, Message& message) {
    AddMessage(message, graph::kNode, [&](Message& to) {
      to.add_string(node::kOperator, std::string(own.op.name()));
      to.add_string(node::kOrigin, own.origin);
      std::vector<int64_t> operands;
      for (const Value input : own.inputs) operands.push_back(value_numbers_.at(input));
      to.add_packed_int64(node::kOperands, operands.begin(), operands.end());
      for (const auto& field : own.op.fields()) {
        AddMessage(to, node::kAttribute,
                   [&](Message& nested) { WriteAttribute(field.first, field.second, nested); });
      }
    });
    for (const Value output : own.outputs) Declare(output);
  }

  void WriteOutputs(Message& message) {
    for (const GraphOutput& output : graph_.outputs()) {
      AddMessage(message, graph::kOutput, [&](Message& to) {
        to.add_string(tensor::kName, output.name);
        to.add_int64(tensor::kPart, static_cast<int64_t>(output.part));
        to.add_int64(tensor::kValue, value_numbers_.at(output.value));
        to.add_packed_int64(tensor::kDroppedIfOne, output.dropped_if_one.begin(),
                            output.dropped_if_one.end());
      });
    }
  }

  const Graph& graph_;
  /// By symbol.
  std::vector<bool> is_signed_;
  std::string atoms_;
  std::unordered_map<Dim, int64_t, DimHash> atom_numbers_;
  std::unordered_map<Value, int64_t, Value::Hash> value_numbers_ = {{Value(), 0}};
  Values constants_;
};

std::string Description(const Model& model) {
  std::string bytes;
  Message message(bytes);
  message.add_string(graph::kFormat, model.info.format);
  for (const auto& counted : model.info.operators) {
    AddMessage(message, graph::kOperator, [&](Message& to) {
      to.add_string(entry::kKey, counted.first);
      to.add_int64(entry::kValue, counted.second);
    });
  }
  message.add_int64(graph::kParameters, model.info.parameters);
  message.add_int64(graph::kParameterBytes, model.info.parameter_bytes);
  for (const auto& item : model.metadata) {
    AddMessage(message, graph::kMetadata, [&](Message& to) {
      to.add_string(entry::kKey, item.first);
      to.add_string(entry::kValue, item.second);
    });
  }
  return bytes;
}

}  // namespace

std::vector<std::byte> Write(const Model& model) {
  GraphWriter writer(model.graph);
  const std::string graph = Description(model) + writer.Write();
  Header header = {
      .version = kVersion, .file_size = sizeof(Header) + graph.size(), .graph_size = graph.size()};
  std::vector<size_t> places;
  for (const Value constant : writer.constants()) {
    places.push_back(RoundUp(static_cast<int64_t>(header.file_size), kElementAlignment));
    header.file_size =
        places.back() + Product(constant.shape()).offset() * SizeOf(constant.dtype());
  }

  std::vector<std::byte> file(header.file_size);
  char* const bytes = reinterpret_cast<char*>(file.data());
  std::ranges::copy(graph, bytes + sizeof(Header));
  for (size_t i = 0; i < places.size(); ++i) {
    const Tensor elements = writer.constants()[i].Elements().value();
    std::copy_n(static_cast<const char*>(elements.data()), elements.bytes(), bytes + places[i]);
  }
  std::ranges::copy(kMagic, header.magic);
  std::memcpy(bytes, &header, sizeof(Header));
  header.checksum = ChecksumOf({bytes, file.size()});
  std::memcpy(bytes, &header, sizeof(Header));
  return file;
}

}  // namespace proa::core::native
