#include "graph/constraints.h"

#include <algorithm>

namespace proa::core {

bool Constraint::Holds(int64_t actual_value, int64_t wanted_value) const {
  if (kind == Kind::kNever) return false;
  return actual_value == wanted_value || (kind == Kind::kAtLeast && actual_value > wanted_value) ||
         (kind == Kind::kEqualOrOne && actual_value == 1);
}

std::string Constraint::Violation(const Dim& actual_value, const Dim& wanted_value) const {
  if (kind == Kind::kNever) return subject;
  const std::string_view relation = kind == Kind::kAtLeast      ? "at least "
                                    : kind == Kind::kEqualOrOne ? "1 or "
                                                                : "";
  return Format("{} must be {}{}, but is {}", subject, relation, wanted_value, actual_value);
}

Dim Constraints::AddSymbol(Symbol symbol, int64_t lower, int64_t upper) {
  Dim dim({Atom::Kind::kSymbol, std::ssize(symbols_), 0, symbol.name}, lower, upper);
  symbols_.push_back(std::move(symbol));
  return dim;
}

Dim Constraints::NewSymbol(std::string name, std::optional<int64_t> declared) {
  return AddSymbol({std::move(name), declared}, 0, kMaxAxisSize);
}

Dim Constraints::NewSignedSymbol(std::string name) {
  return AddSymbol({std::move(name), std::nullopt}, -kMaxSignedSymbol, kMaxSignedSymbol);
}

bool Constraints::IsInForce(const Constraint& constraint) const {
  return constraint.region == 0 || constraint.region == region_;
}

void Constraints::Add(Constraint::Kind kind, const Dim& actual, const Dim& wanted,
                      std::string_view subject) {
  using enum Constraint::Kind;
  if (actual == wanted || (kind == kEqualOrOne && actual == 1)) return;
  const Dim excess = actual - wanted;
  if (kind == kAtLeast && excess.lower() >= 0) return;

  const auto [first, last] = index_.equal_range(actual);
  const bool known = std::any_of(first, last, [&](const auto& entry) {
    const Constraint& other = constraints_[entry.second];
    return IsInForce(other) && (other.kind == kind || other.kind == kEqual) &&
           other.wanted == wanted;
  });
  if (known) return;

  Constraint constraint = {kind, actual, wanted, std::string(subject), origin_, region_};
  const bool can_hold = (excess.upper() >= 0 && (kind == kAtLeast || excess.lower() <= 0)) ||
                        (kind == kEqualOrOne && !actual.constant());
  if (!can_hold) throw ModelError(constraint.Violation(actual, wanted));
  index_.emplace(actual, constraints_.size());
  constraints_.push_back(std::move(constraint));
}

Dim Constraints::RequireEqual(const Dim& actual, const Dim& wanted, std::string_view subject) {
  Add(Constraint::Kind::kEqual, actual, wanted, subject);
  return actual.constant() ? actual : wanted;
}

Dim Constraints::RequireAtLeast(const Dim& actual, const Dim& wanted, std::string_view subject) {
  Add(Constraint::Kind::kAtLeast, actual, wanted, subject);
  return actual.Within(wanted.lower());
}

Dim Constraints::Broadcast(const Dim& a, const Dim& b) {
  constexpr std::string_view kSubject = "a size that is broadcast";
  if (a == b || b == 1) return a;
  if (a == 1) return b;
  if (AgreeWhenAligned(a, b)) return RequireEqual(b, a, "a size that both operands share");
  Dim result = BroadcastSize(Resolve(a), Resolve(b));
  Add(Constraint::Kind::kEqualOrOne, a, result, kSubject);
  Add(Constraint::Kind::kEqualOrOne, b, result, kSubject);
  return result;
}

Dims Constraints::Broadcast(std::span<const Dim> a, std::span<const Dim> b) {
  Dims result(std::max(a.size(), b.size()));
  try {
    for (size_t back = 1; back <= result.size(); ++back) {
      result[result.size() - back] = Broadcast(back <= a.size() ? a[a.size() - back] : 1,
                                               back <= b.size() ? b[b.size() - back] : 1);
    }
  } catch (const ModelError&) {
    RethrowWithContext(Format("cannot broadcast {} with {}", Listed(a), Listed(b)));
  }
  return result;
}

void Constraints::RequireBroadcastsTo(std::span<const Dim> shape, std::span<const Dim> target) {
  Require(shape.size() <= target.size(), "cannot broadcast {} to {}", Listed(shape),
          Listed(target));
  target = target.last(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    Add(Constraint::Kind::kEqualOrOne, shape[axis], target[axis], "a size that is broadcast");
  }
}

Region Constraints::NewRegion() {
  // A loop's body is built several times over, which nesting multiplies.
  constexpr Region kMaxRegions = 100'000;
  Require<LimitError>(last_region_ < kMaxRegions, "the control flow is too intricate");
  return ++last_region_;
}

void Constraints::Forbid(std::string reason) {
  constraints_.push_back({Constraint::Kind::kNever, 0, 0, std::move(reason), origin_, region_});
}

void Constraints::Truncate(size_t symbols, size_t constraints) {
  symbols_.resize(symbols);
  constraints_.resize(constraints);
  std::erase_if(index_, [&](const auto& entry) { return entry.second >= constraints; });
}

Dim Constraints::Resolve(const Dim& dim) const {
  const auto [first, last] = index_.equal_range(dim);
  for (auto entry = first; entry != last; ++entry) {
    const Constraint& constraint = constraints_[entry->second];
    if (constraint.kind == Constraint::Kind::kEqual && constraint.wanted.constant() &&
        IsInForce(constraint)) {
      return constraint.wanted;
    }
  }
  return dim;
}

void Constraints::PinDeclaredProducts() {
  std::vector<int64_t> declared;
  declared.reserve(symbols_.size());
  for (const Symbol& symbol : symbols_) declared.push_back(symbol.declared.value_or(0));
  const auto is_declared = [&](int symbol) { return symbols_[symbol].declared.has_value(); };

  // Adding constraints moves the others, so the loop works on a copy.
  for (const Constraint& constraint : std::vector(constraints_)) {
    if (constraint.kind == Constraint::Kind::kAtLeast) continue;
    const Dim excess = constraint.actual - constraint.wanted;
    // Sizes on both sides, as when a reshape checks that its wildcard divides, fix nothing.
    if (SymbolsOf(constraint.actual) == SymbolsOf(constraint.wanted)) continue;
    for (const Dim::Term& term : excess.terms()) {
      Dims factors;
      for (const auto& atom : term.factors) {
        const Dim factor = Dim::Sum(0, {{1, {atom}}});
        if (std::ranges::all_of(SymbolsOf(factor), is_declared)) factors.push_back(factor);
      }
      if (factors.size() < 2) continue;
      origin_ = constraint.origin;
      region_ = constraint.region;
      for (const Dim& factor : factors) {
        RequireEqual(factor, Evaluate(factor, declared),
                     Format("the model was exported for one input size, so {}", factor));
      }
    }
  }
  region_ = 0;
}

}  // namespace proa::core
