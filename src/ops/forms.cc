#include "ops/forms.h"

#include <algorithm>

#include "ops/compose.h"
#include "ops/lists.h"
#include "tensor/elements.h"

namespace proa::core {
namespace {

bool AllOnes(const Dims& shape) {
  return std::ranges::all_of(shape, [](const Dim& size) { return size == 1; });
}

/// A size's bounds may rest on what its region requires, so only the looser ones hold for both.
Dim Common(const Dim& a, const Dim& b) {
  const auto covers = [](const Dim& x, const Dim& y) {
    return x == y && x.lower() <= y.lower() && x.upper() >= y.upper();
  };
  return covers(a, b) ? a : covers(b, a) ? b : kVaries;
}

}  // namespace

Form::Form(Value value, size_t outer_symbols) {
  if (!value) return;
  if (lists::IsList(value)) {
    std::optional<TensorType> item = lists::ItemType(value);
    kind_ = item ? Kind::kList : Kind::kEmptyList;
    type_ = std::move(item).value_or(TensorType());
  } else {
    kind_ = Kind::kTensor;
    type_ = value.type();
    is_constant_ = value.constant() != nullptr;
  }
  for (Dim& size : type_.shape) {
    const std::vector<int> symbols = SymbolsOf(size);
    if (!symbols.empty() && static_cast<size_t>(symbols.back()) >= outer_symbols) size = kVaries;
  }
}

bool Form::operator==(const Form& other) const {
  return kind_ == other.kind_ && type_.dtype == other.type_.dtype &&
         type_.shape == other.type_.shape;
}

bool Form::IsOneElement() const { return kind_ == Kind::kTensor && AllOnes(type_.shape); }

bool Form::GivesWayTo(const Form& other) const {
  if (kind_ == Kind::kUnset || other.kind_ == Kind::kUnset) return kind_ == Kind::kUnset;
  if (kind_ == Kind::kEmptyList) return other.IsList();
  if (!IsOneElement()) return false;
  return is_constant_ || (other.IsOneElement() && type_.dtype == other.type_.dtype);
}

/// Keeps only the sizes that are valid whichever path a run takes: constants and lone symbols.
Form Form::Unconditional() const {
  Form form = *this;
  for (Dim& size : form.type_.shape) {
    if (size.constant()) continue;
    const Dim first = Dim::Sum(0, {{1, {size.terms()[0].factors[0]}}});
    const bool is_symbol = size.terms()[0].factors[0]->kind == Atom::Kind::kSymbol;
    size = is_symbol && first == size && first.lower() >= 0 ? first : kVaries;
  }
  return form;
}

/// Indices may also differ in width.
bool Form::DiffersOnlyInSizes(const Form& other) const {
  const auto widened = [](DType dtype) { return dtype == DType::kInt32 ? DType::kInt64 : dtype; };
  return kind_ == other.kind_ && type_.shape.size() == other.type_.shape.size() &&
         widened(type_.dtype) == widened(other.type_.dtype);
}

void Form::FailToJoin(const Form& other) const {
  Fail<TypeConflict>("a value is {}{} on one path and {}{} on another; only its sizes may differ",
                     IsList() ? "a list of " : "", type_, other.IsList() ? "a list of " : "",
                     other.type_);
}

Form Form::JoinedWith(const Form& other) const {
  if (DiffersOnlyInSizes(other)) {
    Form joined = *this;
    if (type_.dtype != other.type_.dtype) joined.type_.dtype = DType::kInt64;
    std::ranges::transform(type_.shape, other.type_.shape, joined.type_.shape.begin(), Common);
    return joined;
  }
  if (GivesWayTo(other)) return other.Unconditional();
  if (other.GivesWayTo(*this)) return Unconditional();
  FailToJoin(other);
}

void Form::RequireFaithfulTo(const Form& other) const {
  if (kind_ != Kind::kTensor || other.kind_ != kind_ || DiffersOnlyInSizes(other)) return;
  if (!IsOneElement() || type_.dtype != other.type_.dtype) other.FailToJoin(*this);
}

void Form::NarrowTo(const Form& other) {
  if (kind_ != Kind::kTensor || other.kind_ != kind_ ||
      other.type_.shape.size() != type_.shape.size()) {
    return;
  }
  for (size_t axis = 0; axis < type_.shape.size(); ++axis) {
    if (type_.shape[axis] == kVaries) type_.shape[axis] = other.type_.shape[axis];
  }
}

Values Form::Parts(GraphBuilder& b, Value value) const {
  if (IsList()) {
    const auto [elements, shapes] = lists::Pack(b, lists::IsList(value) ? value : Value());
    return {compose::CastTo(b, elements, type_.dtype), shapes};
  }
  const Value x = compose::CastTo(b, value ? value : b.Scalar(0), type_.dtype);
  if (!AllOnes(x.shape())) return {x};
  Dims shape = type_.shape;
  std::ranges::replace(shape, Dim(kVaries), Dim(1));
  if (AllOnes(shape)) return {compose::Reshaped(b, x, std::move(shape))};
  return {b.Apply(Expand{std::move(shape)}, {compose::Reshaped(b, x, {})})};
}

std::vector<Boundary::Passed> Form::PartTypes() const {
  if (!IsList()) return {{type_.dtype, type_.shape}};
  return {{type_.dtype, {kVaries}}, {DType::kInt64, {kVaries, lists::kShapeColumns}}};
}

Value Form::Take(GraphBuilder& b, std::span<const Value>& parts) const {
  const std::span<const Value> own = std::exchange(parts, parts.subspan(IsList() ? 2 : 1));
  if (!IsList()) return own[0];
  if (kind_ == Kind::kEmptyList) return lists::Of(b, {});
  return lists::FromPacked(b, {own[0], own[1]}, type_.shape);
}

}  // namespace proa::core
