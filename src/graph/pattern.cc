#include "graph/pattern.h"

#include <algorithm>

namespace proa::core {

struct Pattern::Form {
  Test test;
  std::vector<Pattern> operands;
  Order order;
};

Pattern::Pattern() : Pattern([](Value) { return true; }) {}

Pattern::Pattern(Test test, std::vector<Pattern> operands, Order order)
    : form_(std::make_shared<Form>(Form{std::move(test), std::move(operands), order})) {}

Pattern Pattern::SoleUse() const {
  return Pattern([test = form_->test](Value value) { return value.HasSoleUse() && test(value); },
                 form_->operands, form_->order);
}

std::optional<Match> Match::Find(const Pattern& pattern, Value root) {
  if (!pattern.form_->test(root)) return std::nullopt;  // Spares most calls an allocation.
  Match match;
  if (!match.Solve({{pattern.form_.get(), root}})) return std::nullopt;
  return match;
}

Value Match::Lookup(const Pattern::Form* form) const {
  const auto found = std::ranges::find(bindings_, form, &Pair::first);
  return found != bindings_.end() ? found->second : Value();
}

// Each choice of order is tried against all the goals that remain, since a wrong one may show only
// in a distant part of the pattern.
bool Match::Solve(std::vector<Pair> goals) {
  if (goals.empty()) return true;
  const auto [form, value] = goals.back();
  goals.pop_back();
  if (const Value bound = Lookup(form)) return bound == value && Solve(std::move(goals));
  if (!value || !form->test(value)) return false;

  bindings_.emplace_back(form, value);
  for (size_t swapped = 0; swapped <= (form->order == Pattern::Order::kAny ? 1 : 0); ++swapped) {
    std::vector<Pair> next = goals;
    for (size_t i = 0; i < form->operands.size(); ++i) {
      next.emplace_back(form->operands[i].form_.get(), OperandOf(value, i ^ swapped));
    }
    if (Solve(std::move(next))) return true;
  }
  bindings_.pop_back();
  return false;
}

}  // namespace proa::core
