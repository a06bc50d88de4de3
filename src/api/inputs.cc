#include "api/inputs.h"

#include <algorithm>
#include <map>

#include "runtime/plan.h"
#include "tensor/elements.h"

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
View Conform(const NamedView& input, DType dtype, std::vector<Tensor>& copies) {
  const std::string_view name = input.name;
  const TensorView& given = input.view.dense();
  Require<InputError>(
      IsFloat(given.dtype()) == IsFloat(dtype) && IsInteger(given.dtype()) == IsInteger(dtype),
      "input '{}' must be {}, but is {}", name, dtype, given.dtype());
  View view = {const_cast<void*>(given.data()), given.dtype(), given.shape(), true};
  if (!given.strides().empty() ||
      reinterpret_cast<uintptr_t>(view.data) % SizeOf(view.dtype) != 0) {
    view.data = copies.emplace_back(given).data();
  }
  if (view.dtype == dtype) return view;
  Require<InputError>(IsFloat(dtype) || AllFit(view, dtype),
                      "input '{}' must be {}, and some of its {} values do not fit in that", name,
                      dtype, view.dtype);
  const View converted = {copies.emplace_back(dtype, given.shape()).data(), dtype, view.shape,
                          true};
  ConvertElements(view, converted);
  return converted;
}

}  // namespace

InputSignature::InputSignature(const Graph& graph) {
  const Constraints& constraints = graph.constraints();
  std::map<int, AxisRule> first_uses;
  for (const auto& [name, value, part] : graph.inputs()) {
    TensorInfo info = {name, value.dtype()};
    std::vector<AxisRule> rules;
    for (const Dim& size : value.shape()) {
      const std::optional<int> symbol = SymbolOfInputSize(size);
      if (!symbol) {
        info.shape.emplace_back(size.offset());
        rules.push_back({size.offset()});
        continue;
      }
      const std::optional<int64_t> fixed = constraints.Resolve(size).constant();
      const std::optional<int64_t> shown = fixed ? fixed : constraints.symbols()[*symbol].declared;
      info.shape.push_back(shown ? Size(*shown) : ToString(size));
      const AxisRule own = {fixed, infos_.size(), rules.size()};
      rules.push_back(first_uses.try_emplace(*symbol, own).first->second);
    }
    infos_.push_back(std::move(info));
    rules_.push_back(std::move(rules));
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

void InputSignature::CheckShape(size_t input, std::span<const View> views) const {
  const TensorInfo& info = infos_[input];
  const ShapeSpan shape = views[input].shape;
  const auto fail = [&](const std::string& cause) {
    Fail<InputError>("input '{}' has shape {}, and the model takes {}: {}", info.name,
                     Listed(shape), ShapeText(info), cause);
  };
  if (shape.size() != info.shape.size()) {
    fail(Format("its rank must be {}, but is {}", info.shape.size(), shape.size()));
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const AxisRule& rule = rules_[input][axis];
    const int64_t wanted = rule.fixed ? *rule.fixed : views[rule.input].shape[rule.axis];
    if (shape[axis] != wanted) {
      fail(Format("the size of axis {} must be {}{}, but is {}", axis, wanted,
                  rule.fixed ? "" : Format(", as in input '{}'", infos_[rule.input].name),
                  shape[axis]));
    }
    Require<LimitError>(shape[axis] <= kMaxAxisSize, "input '{}' has an axis longer than {}",
                        info.name, kMaxAxisSize);
  }
}

void InputSignature::Bind(std::span<const NamedView> given, Binding& binding) const {
  binding.views.assign(infos_.size(), View());
  for (size_t i = 0; i < given.size(); ++i) {
    const size_t input = IndexOf(given[i].name, i);
    Require<InputError>(!binding.views[input], "input '{}' is given twice", given[i].name);
    binding.views[input] = Conform(given[i], infos_[input].dtype, binding.copies);
  }
  for (size_t input = 0; input < infos_.size(); ++input) {
    Require<InputError>(binding.views[input].present, "input '{}' is missing", infos_[input].name);
    CheckShape(input, binding.views);
  }
}

std::string InputSignature::Describe(const Binding& binding) const {
  constexpr size_t kMostListed = 4;
  std::vector<std::string> items;
  for (size_t i = 0; i < std::min(infos_.size(), kMostListed); ++i) {
    items.push_back(Format("'{}' {}", infos_[i].name, Listed(binding.views[i].shape)));
  }
  if (infos_.size() > kMostListed) items.emplace_back("...");
  return Format("input{} {}", infos_.size() == 1 ? "" : "s", Join(items));
}

}  // namespace proa::core
