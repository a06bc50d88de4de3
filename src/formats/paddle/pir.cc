#include "formats/paddle/pir.h"

#include <algorithm>
#include <charconv>
#include <unordered_map>

#include "base/check.h"
#include "base/function_ref.h"
#include "base/limits.h"
#include "formats/json.h"
#include "formats/paddle/element_types.h"
#include "formats/paddle/inert_attributes.h"
#include "formats/paddle/pir_signatures.h"

// PIR's keys are terse: "#" is a kind, "D" its data, "%" a value's id and "TT" its type, and "I",
// "O" and "A" are an operation's operands, results and attributes.

namespace proa::core::paddle {
namespace {

using Variables = std::vector<VariableId>;

/// Removes the first of some words, and returns it.
std::string_view TakeWord(std::string_view& words) {
  const std::string_view word = words.substr(0, words.find(' '));
  words.remove_prefix(std::min(word.size() + 1, words.size()));
  return word;
}

/// Spells out the number that stands for a dialect. Paddle's own operators go without.
std::string OperatorName(Json op) {
  static constexpr std::pair<std::string_view, std::string_view> kDialects[] = {
      {"1.", ""}, {"0.", "builtin."}, {"2.", "cf."}, {"3.", "custom_op."}, {"4.", "distributed."}};
  const std::string_view name = op["#"].Text();
  for (const auto& [number, dialect] : kDialects) {
    if (name.starts_with(number)) return std::string(dialect).append(name.substr(number.size()));
  }
  return std::string(name);
}

/// Whether an operation only passes values along, so that it counts as no operator.
bool IsStructural(std::string_view name) {
  return name == "p" || name == "cf.yield" || name == "builtin.combine" ||
         name == "builtin.split" || name == "builtin.slice" || name == "builtin.shadow_output";
}

bool IsPort(std::string_view name) { return name == "data" || name == "feed" || name == "fetch"; }

/// The position of the operand that an operation's first result overwrites.
std::optional<size_t> OverwrittenOperand(std::string_view name) {
  if (name == "assign_out_") return 1;
  if (IsInPlace(name) || name == "array_write_" || name == "array_pop" || name == "assign_array_") {
    return 0;
  }
  return std::nullopt;
}

Json BlockOf(Json owner, size_t region) { return owner["regions"].At(region)["blocks"].At(0); }

std::vector<Json> ItemsIfAny(Json object, std::string_view key) {
  const std::optional<Json> array = object.Find(key);
  return array ? array->Items() : std::vector<Json>();
}

std::vector<int64_t> Integers(Json array) {
  std::vector<int64_t> values;
  for (const Json item : array.Items()) values.push_back(item.Int());
  return values;
}

/// JSON has no infinities or NaN, so they are words under a key of their own.
double NonFinite(std::string_view word) {
  double value = 0;
  Require(std::from_chars(word.data(), word.data() + word.size(), value).ec == std::errc(),
          "the file is damaged: '{}' is not a number", word);
  return value;
}

/// One list from several single values. It is of floats if any of them is.
Attributes::Content ListOf(const std::vector<Json>& items) {
  std::vector<int64_t> integers;
  std::vector<double> floats;
  std::vector<std::string> texts;
  for (const Json item : items) {
    std::optional<Json> data = item.Find("D");
    if (!data) {
      const std::optional<Json> word = item.Find("VD");
      if (!word) return Attributes::Opaque{};
      floats.push_back(NonFinite(word->Text()));
      continue;
    }
    if (item["#"].Text() == "1.a_scalar") data = data->At(1);
    switch (data->kind()) {
      case Json::Kind::kInteger: integers.push_back(data->Int()); [[fallthrough]];
      case Json::Kind::kReal: floats.push_back(data->Real()); break;
      case Json::Kind::kText: texts.emplace_back(data->Text()); break;
      default: return Attributes::Opaque{};
    }
  }
  if (integers.size() == items.size()) return integers;
  if (floats.size() == items.size()) return floats;
  if (texts.size() == items.size()) return texts;
  return Attributes::Opaque{};
}

Attributes::Content ReadAttribute(Json attribute) {
  const std::string_view kind = attribute["#"].Text();
  if (kind == "0.a_array") return ListOf(attribute["D"].Items());
  if (kind == "1.a_intarray") return Integers(attribute["D"]);
  if (kind != "1.a_dtype") return ListOf({attribute});
  const std::string_view name = attribute["D"].Text();
  const std::optional<int64_t> code = CodeOfPirType(name);
  // The name stays as it is, for the converter to refuse.
  if (!code) return std::vector{std::string(name)};
  return std::vector{*code};
}

/// An attribute of an operation that has no converter.
Json AttributeData(Json op, std::string_view name) {
  for (const Json attribute : op["A"].Items()) {
    if (attribute["N"].Text() == name) return attribute["AT"]["D"];
  }
  Fail("the file is damaged: {} has no attribute '{}'", OperatorName(op), name);
}

Variable VariableOfType(Json type, std::string name) {
  Variable variable = {std::move(name)};
  if (type["#"].Text() != "0.t_dtensor") return variable;
  enum Item { kElement, kDims, kLayout, kLod };
  const Json data = type["D"];
  variable.dtype =
      FindElementType(CodeOfPirType(data.At(kElement)["#"].Text()).value_or(kUndefinedType));
  variable.shape = Integers(data.At(kDims));
  variable.lod_level = std::ssize(data.At(kLod).Items());
  return variable;
}

class Reader {
 public:
  Program Read(Json root) && {
    Require(root["base_code"]["magic"].Text() == "pir", "the JSON is not a Paddle program");
    for (const Json op : BlockOf(root["program"], 0)["ops"].Items()) Add(op);
    program_.Sort();
    return std::move(program_);
  }

 private:
  /// The variable of a tensor, those of a tuple, or none for an operand that is left out.
  const Variables& Find(Json operand) const {
    const int64_t id = operand["%"].Int();
    const auto found = values_.find(id);
    Require(found != values_.end(), "the file is damaged: %{} is used before it is defined", id);
    return found->second;
  }

  VariableId FindTensor(Json operand) const {
    const Variables& variables = Find(operand);
    Require(variables.size() == 1, "the file is damaged: %{} is not a tensor", operand["%"].Int());
    return variables[0];
  }

  void Bind(Json value, Variables variables) {
    if (const int64_t id = value["%"].Int(); id != 0) values_[id] = std::move(variables);
  }

  VariableId NewVariable(Json type, std::string name) {
    const VariableId id = program_.Declare(VariableOfType(type, std::move(name)));
    program_.variables[id].block = block_;
    return id;
  }

  void Emit(Operation operation) {
    (block_ == 0 ? program_.operations : program_.sub_blocks[block_ - 1])
        .push_back(std::move(operation));
  }

  void Assign(VariableId from, VariableId to) {
    Emit({"assign", "assign", {{"X", {from}}}, {{"Out", {to}}}});
  }

  const Variables& Declare(Json result) {
    const int64_t id = result["%"].Int();
    if (id == 0) return Find(result);
    const Json type = result["TT"];
    Variables variables;
    for (const Json item : type["#"].Text() == "0.t_vec" ? type["D"].Items() : std::vector{type}) {
      variables.push_back(NewVariable(item, Format("%{}", id)));
    }
    return values_[id] = std::move(variables);
  }

  VariableId DeclareNamed(Json result, std::string_view name) {
    const VariableId id = NewVariable(result["TT"], std::string(name));
    Bind(result, {id});
    return id;
  }

  void Add(Json op) {
    const std::string name = OperatorName(op);
    if (!IsStructural(name) && !IsPort(name)) ++program_.info.operators[name];
    if (name == "p") {
      AddParameter(op);
    } else if (name == "data" || name == "feed") {
      const std::string_view input = AttributeData(op, "name").Text();
      program_.inputs.push_back(
          {std::string(input), DeclareNamed(op["O"].At(0), input), std::ssize(program_.inputs)});
    } else if (name == "fetch") {
      program_.outputs.push_back({std::string(AttributeData(op, "name").Text()),
                                  FindTensor(op["I"].At(0)), AttributeData(op, "col").Int()});
    } else if (name == "builtin.combine") {
      Pack(op);
    } else if (name == "builtin.split" || name == "builtin.slice") {
      Unpack(op, name == "builtin.slice" ? AttributeData(op, "index").Int() : 0);
    } else if (name == "if") {
      AddBranch(op);
    } else if (name == "while") {
      AddLoop(op);
    } else if (!IsStructural(name)) {
      AddOperation(name, op);
    }
  }

  void AddParameter(Json op) {
    enum Attribute { kName = 3 };
    enum Flag { kPersistable };
    const std::string_view name = op["A"].At(kName).Text();
    // A parameter that is named in several places is stored once.
    const auto [entry, is_new] = parameters_.try_emplace(name);
    if (!is_new) return Bind(op["O"], {entry->second});
    entry->second = DeclareNamed(op["O"], name);
    const std::vector<Json> flags = ItemsIfAny(op, "OA");
    if (flags.empty() || flags[kPersistable].Int() != 0) {
      program_.parameters.push_back(entry->second);
    }
  }

  /// Tuples compute nothing, so they become lists of variables here.
  void Pack(Json op) {
    Variables items;
    for (const Json operand : op["I"].Items()) items.push_back(FindTensor(operand));
    Bind(op["O"].At(0), std::move(items));
  }

  /// The results are the tuple's items from `index` on.
  void Unpack(Json op, size_t index) {
    const Variables items = Find(op["I"].At(0));
    for (const Json result : op["O"].Items()) {
      Require(index < items.size(), "the file is damaged: a tuple has no item {}", index);
      Bind(result, {items[index++]});
    }
  }

  void AddOperation(const std::string& name, Json op) {
    const std::vector<Json> results = op["O"].Items();
    const PirSignature* signature = FindPirSignature(name);
    // An operator that only a user's converter can know has its positions for slots.
    const PirSignature positional = {name, name, "", "", ""};
    if (signature == nullptr) signature = &positional;
    Operation operation = {std::string(signature->type), name};
    std::vector<Json> operands = op["I"].Items();
    if (name == "assign_out_" && operands.size() == 2) operands.pop_back();  // It is only written.
    operation.inputs = Slots(operands, signature->operands, [&](Json id) { return Find(id); });
    operation.outputs = Slots(results, signature->results, [&](Json id) { return Declare(id); });

    for (const Json attribute : op["A"].Items()) {
      const std::string_view key = attribute["N"].Text();
      if (!IsInert(key)) operation.attributes.Add(key, ReadAttribute(attribute["AT"]));
    }
    for (std::string_view pairs = signature->renamed; !pairs.empty();) {
      const std::string_view from = TakeWord(pairs);
      operation.attributes.Rename(from, TakeWord(pairs));
    }
    Emit(std::move(operation));
    if (const auto index = OverwrittenOperand(name)) Overwrite(op["I"].At(*index), op["O"].At(0));
  }

  /// Makes an operand stand for a result from here on.
  void Overwrite(Json operand, Json result) {
    const VariableId variable = FindTensor(operand);
    if (program_.variables[variable].block == block_) return Bind(operand, Find(result));
    // The blocks around this one, and its own next turn, must see the change.
    Assign(FindTensor(result), variable);
    Bind(result, {variable});
  }

  Variables DeclareResults(Json op) {
    Variables variables;
    for (const Json result : op["O"].Items()) {
      variables.push_back(DeclareNamed(result, Format("%{}", result["%"].Int())));
    }
    return variables;
  }

  /// Reads a block as one that ends by assigning what it yields to `targets`. Returns its number.
  int64_t AddBlock(Json block, const Variables& targets) {
    RequireWithin(Limit::kDepth, "blocks are nested", ++depth_, "deep");
    program_.sub_blocks.emplace_back();
    const size_t outer = std::exchange(block_, program_.sub_blocks.size());
    Variables yielded;
    for (const Json op : block["ops"].Items()) {
      Add(op);
      if (OperatorName(op) != "cf.yield") continue;
      // Through copies, since one target may be what is yielded for another.
      for (const Json operand : op["I"].Items()) {
        const VariableId variable = FindTensor(operand);
        yielded.push_back(program_.Declare({program_.variables[variable].name}));
        program_.variables.back().block = block_;
        Assign(variable, yielded.back());
      }
    }
    Require(yielded.size() == targets.size(),
            "the file is damaged: a block yields {} values for {}", yielded.size(), targets.size());
    for (size_t i = 0; i < targets.size(); ++i) Assign(yielded[i], targets[i]);
    --depth_;
    return static_cast<int64_t>(std::exchange(block_, outer));
  }

  void AddBranch(Json op) {
    Operation branch = {"conditional_block", "if", {{"Cond", {FindTensor(op["I"].At(0))}}}};
    const Variables results = DeclareResults(op);
    if (!results.empty()) branch.outputs = {{"Out", results}};
    branch.attributes.Add("is_scalar_condition", std::vector<int64_t>{1});
    branch.attributes.Add("sub_block", std::vector{AddBlock(BlockOf(op, 0), results)});
    if (!op["regions"].At(1)["blocks"].Items().empty()) {
      branch.attributes.Add("else_block", std::vector{AddBlock(BlockOf(op, 1), results)});
    }
    Emit(std::move(branch));
  }

  /// One variable stands for a carried value's block argument and for its result.
  void AddLoop(Json op) {
    const Variables results = DeclareResults(op);
    Variables state = {program_.Declare({"the condition"})};
    program_.variables.back().block = block_;
    state.insert(state.end(), results.begin(), results.end());
    for (size_t i = 0; i < state.size(); ++i) Assign(FindTensor(op["I"].At(i)), state[i]);
    const Json body = BlockOf(op, 0);
    for (size_t i = 0; i < results.size(); ++i)
      values_[body["args"].At(i)["#"].Int()] = {results[i]};

    Operation loop = {"while", "while", {{"Condition", {state[0]}}}};
    if (!results.empty()) loop.outputs = {{"Out", results}};
    loop.attributes.Add("sub_block", std::vector{AddBlock(body, state)});
    Emit(std::move(loop));
  }

  static std::vector<Slot> Slots(const std::vector<Json>& values, std::string_view names,
                                 FunctionRef<Variables(Json)> variables_of) {
    std::vector<Slot> slots;
    for (size_t index = 0; index < values.size(); ++index) {
      Slot slot = {names.empty() ? Format("{}", index) : std::string(TakeWord(names)),
                   variables_of(values[index])};
      if (!slot.variables.empty()) slots.push_back(std::move(slot));
    }
    return slots;
  }

  Program program_ = {.info = {.format = "pir"}};
  std::unordered_map<int64_t, Variables> values_ = {{0, {}}};
  std::unordered_map<std::string_view, VariableId> parameters_;
  size_t block_ = 0;
  int depth_ = 0;
};

}  // namespace

Program ReadPir(std::string_view file) { return Reader().Read(JsonDocument(file).root()); }

}  // namespace proa::core::paddle
