#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "graph/graph.h"

namespace proa::core {

/// The form of a computation, to be found in a graph. A pattern that occurs in several places of a
/// larger one stands for the same value in all, so it reads like the formula that it matches.
class Pattern {
 public:
  using Test = std::function<bool(Value)>;
  enum class Order : uint8_t { kFixed, kAny };

  /// Any value.
  Pattern();
  /// A value that passes `test`, and whose node's first operands match `operands`. With
  /// Order::kAny there are two of them, and they may be swapped.
  explicit Pattern(Test test, std::vector<Pattern> operands = {}, Order order = Order::kFixed);

  /// The result of a `T` whose attributes pass `test`.
  template <class T>
  static Pattern Of(std::vector<Pattern> operands, std::function<bool(const T&)> test = nullptr,
                    Order order = Order::kFixed) {
    return Pattern(
        [test = std::move(test)](Value value) {
          const T* op = ProducedBy<T>(value);
          return op != nullptr && (!test || test(*op));
        },
        std::move(operands), order);
  }

  /// The same form, for a value that nothing else reads.
  Pattern SoleUse() const;

 private:
  friend class Match;
  struct Form;

  std::shared_ptr<const Form> form_;
};

/// The values that the parts of a pattern stand for.
class Match {
 public:
  /// Tries every order of operands.
  static std::optional<Match> Find(const Pattern& pattern, Value root);

  /// Empty if `part` is not in the pattern.
  Value operator[](const Pattern& part) const { return Lookup(part.form_.get()); }

 private:
  using Pair = std::pair<const Pattern::Form*, Value>;

  Value Lookup(const Pattern::Form* form) const;
  bool Solve(std::vector<Pair> goals);

  std::vector<Pair> bindings_;
};

}  // namespace proa::core
