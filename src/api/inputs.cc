#include "api/inputs.h"

#include <algorithm>
#include <map>

#include <utility>
#include "runtime/plan.h"
#include "tensor/elements.h"
#include "tensor/ragged.h"

namespace proa::core {
namespace {

std::string ShapeText(const TensorInfo& info) {
  std::vector<std::string> sizes;
  sizes.reserve(info.shape.size());
  for (const Size& size : info.shape) {
    sizes.push_back(std::visit([](const auto& value) { return Format("{}", value); }, size));
  }
  return ToString(Listed(sizes));
}

/// The tensor as a row-major one of `dtype`, in place if it already is that.
View Conform(const TensorView& given, DType dtype, std::optional<Tensor>& copy) {
  Require<InputError>(
      IsFloat(given.dtype()) == IsFloat(dtype) && IsInteger(given.dtype()) == IsInteger(dtype),
      "it must be {}, but is {}", dtype, given.dtype());
  if (given.dtype() == dtype && given.strides().empty() &&
      reinterpret_cast<uintptr_t>(given.data()) % SizeOf(dtype) == 0) {
    return {const_cast<void*>(given.data()), dtype, given.shape(), true};
  }
  const Tensor elements = Borrowed(given);
  Require<InputError>(!IsInteger(dtype) || AllFit(ViewOf(elements), dtype),
                      "it must be {}, and some of its {} values do not fit in that", dtype,
                      given.dtype());
  return ViewOf(copy.emplace(Converted(elements, dtype)));
}

bool IsPlausible(const GraphInput& input) {
  const bool is_vector = input.value.rank() == 1;
  switch (input.part) {
    case Part::kElements: return true;
    case Part::kSparseShape: return input.value.rank() == 3 && input.value.dim(0) == 0;
    case Part::kRowIndices:
    case Part::kColumnIndices: return is_vector && input.value.dtype() == DType::kInt32;
    case Part::kRowValues:
    case Part::kColumnValues: return is_vector && input.value.dtype() == DType::kFloat32;
    default: return is_vector && input.value.dtype() == DType::kInt64;
  }
}

}  // namespace

InputSignature::InputSignature(const Graph& graph, int64_t max_batch) : max_batch_(max_batch) {
  const Constraints& constraints = graph.constraints();
  std::map<int, AxisRule> first_uses;
  std::map<std::string_view, size_t> inputs;
  for (const GraphInput& input : graph.inputs()) {
    const auto& [name, value, part] = input;
    const bool is_first = inputs.try_emplace(name, infos_.size()).second;
    if (is_first)
      infos_.push_back(
          {.name = name, .dtype = value.dtype(), .sparse = part == Part::kSparseShape});
    TensorInfo& info = infos_[inputs[name]];
    Require(IsPlausible(input) &&
                is_first == (part == Part::kElements || part == Part::kSparseShape) &&
                info.sparse == (part >= Part::kSparseShape),
            "the parts of input '{}' do not fit together", name);
    Port port = {inputs[name], part, static_cast<size_t>(info.lod_level), !value.users().empty()};
    if (part == Part::kLevel) ++info.lod_level;
    for (const Dim& size : value.shape()) {
      const std::optional<int> symbol = SymbolOfInputSize(size);
      const AxisRule own = {constraints.Resolve(size).constant(), ports_.size(), port.rules.size()};
      const std::optional<int64_t> shown =
          own.fixed ? own.fixed : constraints.symbols()[*symbol].declared;
      if (is_first && !(info.sparse && own.axis == 0))
        info.shape.push_back(shown ? Size(*shown) : ToString(size));
      port.rules.push_back(symbol ? first_uses.try_emplace(*symbol, own).first->second : own);
    }
    ports_.push_back(std::move(port));
  }
  // The three arrays of a sparse matrix are bound together.
  for (size_t index = 0; index < ports_.size(); ++index) {
    const int part = static_cast<int>(ports_[index].part);
    if (part < static_cast<int>(Part::kRowEnds)) continue;
    const int position = (part - static_cast<int>(Part::kRowEnds)) % 3;
    for (int other = 0; other < 3; ++other) {
      const size_t at = index - position + other;
      Require(at < ports_.size() && static_cast<int>(ports_[at].part) == part - position + other,
              "the parts of input '{}' do not fit together", infos_[ports_[index].input].name);
    }
  }
}

size_t InputSignature::IndexOf(std::string_view name, size_t guess) const {
  if (guess < infos_.size() && infos_[guess].name == name) return guess;
  const auto found = std::ranges::find(infos_, name, &TensorInfo::name);
  if (found != infos_.end()) return found - infos_.begin();
  std::vector<std::string> names;
  names.reserve(infos_.size());
  for (const TensorInfo& info : infos_) names.push_back(Format("'{}'", info.name));
  Fail<InputError>("the model has no input named '{}'; its inputs are {}", name, Join(names));
}

size_t InputSignature::PortOf(std::string_view name) const {
  return std::ranges::find(ports_, IndexOf(name, 0), &Port::input) - ports_.begin();
}

bool InputSignature::IsOnDevice(size_t port, const Bound& bound) const {
  return ports_[port].part == Part::kElements &&
         bound.given[ports_[port].input]->dense().device() != kHost;
}

void InputSignature::CheckShape(size_t index, std::span<const View> views) const {
  const Port& port = ports_[index];
  const TensorInfo& info = infos_[port.input];
  const ShapeSpan shape = views[index].shape;
  const size_t hidden = port.part == Part::kSparseShape ? 1 : 0;
  const auto fail = [&](const std::string& cause) {
    Fail<InputError>("input '{}' has shape {}, and the model takes {}: {}", info.name,
                     Listed(shape.subspan(hidden)), ShapeText(info), cause);
  };
  if (shape.size() != port.rules.size()) {
    fail(Format("its rank must be {}, but is {}", info.shape.size(), shape.size() - hidden));
  }
  for (size_t axis = hidden; axis < shape.size(); ++axis) {
    const AxisRule& rule = port.rules[axis];
    const int64_t wanted = rule.fixed ? *rule.fixed : views[rule.port].shape[rule.axis];
    Require<InputError>(port.part != Part::kLevel || shape[axis] == wanted,
                        "input '{}' must have {} sequences, but has {}", info.name, wanted,
                        shape[axis]);
    if (shape[axis] != wanted) {
      fail(Format(
          "the size of axis {} must be {}{}, but is {}", axis - hidden, wanted,
          rule.fixed ? "" : Format(", as in input '{}'", infos_[ports_[rule.port].input].name),
          shape[axis]));
    }
    Require<LimitError>(shape[axis] <= kMaxAxisSize, "input '{}' has an axis longer than {}",
                        info.name, kMaxAxisSize);
  }
  const bool counts_batch =
      info.lod_level > 0 ? port.part == Part::kLevel && port.level == 0
                         : (port.part == Part::kElements || hidden > 0) && !info.shape.empty() &&
                               std::holds_alternative<std::string>(info.shape[0]);
  if (counts_batch && max_batch_ > 0) {
    Require<LimitError>(shape[hidden] <= max_batch_,
                        "input '{}' has a batch of {}, and max_batch is {}", info.name,
                        shape[hidden], max_batch_);
  }
}

bool InputSignature::CheckLevels(const Port& port, size_t given) const {
  const int wanted = infos_[port.input].lod_level;
  if (given == 0 && !port.is_read) return false;
  Require<InputError>(std::cmp_equal(given, wanted),
                      "it must be ragged with {} level{} of LoD, but has {}", wanted,
                      wanted == 1 ? "" : "s", given);
  return true;
}

void InputSignature::BindPort(size_t index, Bound& bound) const {
  const Port& port = ports_[index];
  const Argument& given = *bound.given[port.input];
  std::optional<Tensor>& made = bound.made[index];
  if (port.part == Part::kElements) {
    bound.views[index] = Conform(given.dense(), infos_[port.input].dtype, made);
    return;
  }
  if (port.part == Part::kLevel) {
    made = CheckLevels(port, given.dense().lod().size()) ? EndsOf(given.dense(), port.level)
                                                         : Tensor(DType::kInt64, {0});
  } else if (port.part == Part::kSparseShape) {
    made.emplace(DType::kFloat32, Shape{0, given.sparse().rows, given.sparse().columns}, nullptr);
  } else if (port.part == Part::kRowEnds || port.part == Part::kColumnEnds) {
    const SparseFormat format =
        port.part == Part::kRowEnds ? SparseFormat::kCsr : SparseFormat::kCsc;
    std::ranges::move(LinesOf(given.sparse(), format), &made);
  }
  bound.views[index] = ViewOf(made.value());
}

void InputSignature::Bind(std::span<const NamedView> given, Bound& bound) const {
  bound.given.assign(infos_.size(), nullptr);
  bound.views.resize(ports_.size());
  bound.made.resize(ports_.size());
  for (size_t i = 0; i < given.size(); ++i) {
    const Argument*& own = bound.given[IndexOf(given[i].name, i)];
    Require<InputError>(own == nullptr, "input '{}' is given twice", given[i].name);
    own = &given[i].view;
  }
  for (size_t index = 0; index < ports_.size(); ++index) {
    const std::string& name = infos_[ports_[index].input].name;
    Require<InputError>(bound.given[ports_[index].input] != nullptr, "input '{}' is missing", name);
    try {
      BindPort(index, bound);
    } catch (...) {
      RethrowWithContext(Format("input '{}'", name));
    }
    CheckShape(index, bound.views);
  }
}

std::vector<Shape> InputSignature::ShapesOf(std::span<const NamedShape> given) const {
  std::vector<const NamedShape*> by_input(infos_.size());
  for (size_t i = 0; i < given.size(); ++i) {
    Require<InputError>(std::exchange(by_input[IndexOf(given[i].name, i)], &given[i]) == nullptr,
                        "input '{}' is given twice", given[i].name);
  }
  std::vector<Shape> shapes(ports_.size());
  std::vector<View> views(ports_.size());
  for (size_t index = 0; index < ports_.size(); ++index) {
    const Port& port = ports_[index];
    const NamedShape* own = by_input[port.input];
    Require<InputError>(own != nullptr, "input '{}' is missing", infos_[port.input].name);
    Shape& shape = shapes[index] = own->shape;
    try {
      if (port.part == Part::kLevel) {
        shape = {CheckLevels(port, own->sequences.size()) ? own->sequences[port.level] : 0};
      } else if (port.part == Part::kSparseShape) {
        shape.insert(shape.begin(), 0);
      } else if (port.part != Part::kElements) {
        shape = {port.part == Part::kRowEnds      ? shape[0]
                 : port.part == Part::kColumnEnds ? shape[1]
                                                  : 0};
      }
      CheckedSize(DType::kBool, shape);
    } catch (...) {
      RethrowWithContext(Format("input '{}'", own->name));
    }
    views[index].shape = shape;
    CheckShape(index, views);
  }
  return shapes;
}

std::string InputSignature::Describe(const Bound& bound) const {
  constexpr size_t kMostListed = 4;
  std::vector<std::string> items;
  for (size_t i = 0; i < std::min(infos_.size(), kMostListed); ++i) {
    const Argument& given = *bound.given[i];
    const Shape shape = given.is_dense() ? given.dense().shape()
                                         : Shape{given.sparse().rows, given.sparse().columns};
    items.push_back(Format("'{}' {}", infos_[i].name, Listed(shape)));
  }
  if (infos_.size() > kMostListed) items.emplace_back("...");
  return Format("input{} {}", infos_.size() == 1 ? "" : "s", Join(items));
}

}  // namespace proa::core
