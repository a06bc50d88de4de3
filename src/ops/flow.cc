#include "ops/flow.h"

#include <algorithm>

#include "ops/compose.h"
#include "ops/control.h"
#include "ops/forms.h"
#include "ops/lists.h"

namespace proa::core {
namespace {

using Kind = Boundary::Kind;
/// By value. Those that have none are the same on every path, and so need not be passed.
using Forms = std::vector<std::optional<Form>>;

Value AsCondition(GraphBuilder& b, Value x) {
  Require(x && !lists::IsList(x), "the condition is not a tensor");
  return compose::CastTo(b, compose::Reshaped(b, x, {}), DType::kBool);
}

Value Row(GraphBuilder& b, Value x, const Dim& index) {
  Slice slice = {{{index, 1}}};
  const Dims shape(x.shape().begin() + 1, x.shape().end());
  for (const Dim& size : shape) slice.axes.push_back({0, size});
  return compose::Reshaped(b, b.Apply(std::move(slice), {x}), shape);
}

bool IsComputedWith(Value x) {
  return std::ranges::any_of(x.users(), [](const Node* user) { return !user->op.As<Boundary>(); });
}

/// The operands by which a boundary passes `values`.
Values Conformed(GraphBuilder& b, const Values& values, const Forms& forms) {
  Values operands;
  for (size_t i = 0; i < forms.size(); ++i) {
    if (forms[i]) std::ranges::copy(forms[i]->Parts(b, values[i]), std::back_inserter(operands));
  }
  return operands;
}

Boundary Describe(GraphBuilder& b, Kind kind, Region region, const Forms& forms) {
  Boundary boundary = {kind, region};
  const auto add_symbol = [&](std::string_view name) {
    boundary.symbols.push_back(
        b.sizes().NewSymbol(Format("{}{}", name, b.sizes().symbols().size())));
  };
  for (const std::optional<Form>& form : forms) {
    if (form) std::ranges::copy(form->PartTypes(), std::back_inserter(boundary.passed));
  }
  for (const Boundary::Passed& passed : boundary.passed) {
    for (const Dim& size : passed.shape) {
      if (size == kVaries && kind != Kind::kElse) add_symbol("data");
    }
  }
  if (kind == Kind::kLoop) add_symbol("turn");
  return boundary;
}

/// `values`, with those that were passed replaced by what a boundary's outputs make up.
Values Received(GraphBuilder& b, Values values, const Forms& forms,
                std::span<const Value> outputs) {
  for (size_t i = 0; i < forms.size(); ++i) {
    if (forms[i]) values[i] = forms[i]->Take(b, outputs);
  }
  return values;
}

/// Builds what lies between the boundaries of one loop or branch.
class Construct {
 public:
  explicit Construct(GraphBuilder& b)
      : b_(b), origin_(b.sizes().origin()), start_(b.graph().checkpoint()) {}

  Values Branch(Value condition, ArmBuilder arm) {
    const Region regions[2] = {b_.sizes().NewRegion(), b_.sizes().NewRegion()};
    Values results[2];
    Graph::Position last_of_then;
    b_.ApplyAll(Boundary{Kind::kIf, regions[true]}, {condition});
    for (const bool taken : {true, false}) {
      b_.sizes().set_region(regions[taken]);
      try {
        results[taken] = arm(taken);
      } catch (const ModelError& error) {
        return OnlyArm(condition, !taken, arm, error);
      }
      b_.sizes().set_origin(origin_);
      if (taken) last_of_then = std::prev(b_.graph().nodes().end());
    }
    Forms forms;
    try {
      forms = Joined(results[true], results[false]);
    } catch (const TypeConflict& error) {
      // Exporters spell "squeeze this axis if its size is 1" so, and mean it to be.
      if (!KnownSizes(condition)) throw;
      return OnlyArm(condition, true, arm, error);
    }
    GraphBuilder then(b_.graph(), std::next(last_of_then));
    b_.sizes().set_region(regions[true]);
    then.ApplyAll(Describe(then, Kind::kElse, regions[false], forms),
                  Conformed(then, results[true], forms));
    return Close(Kind::kEndIf, Conformed(b_, results[false], forms), results[true], forms);
  }

  /// A loop of at least one turn. If values change their type in the first, that turn is built
  /// apart, unless they are placeholders that it never reads.
  Values Loop(const Values& initial, BodyBuilder body) {
    try {
      return UniformLoop(initial, body);
    } catch (const TypeConflict&) {
      Restart();
    }
    const TurnResult first = body(0, initial);
    b_.sizes().set_origin(origin_);
    const auto later = [&](const Dim& turn, const Values& carried) {
      return body(turn + 1, carried);
    };
    return BuildBranch(b_, first.again, [&](bool again) {
      return again ? Construct(b_).UniformLoop(first.next, later) : first.next;
    });
  }

 private:
  Form FormOf(Value value) const { return {value, start_.symbols}; }

  void Restart() {
    b_.graph().RollBack(start_);
    b_.sizes().set_origin(origin_);
  }

  /// At first the body is built as if nothing changed, and then again for as long as it turns out
  /// to change more. So what stays the same keeps its constants and its sizes.
  Values UniformLoop(const Values& initial, BodyBuilder body) {
    Forms forms(initial.size());
    for (;; Restart()) {
      const Values operands = Conformed(b_, initial, forms);
      const Boundary loop = Describe(b_, Kind::kLoop, b_.sizes().NewRegion(), forms);
      const Values carried = Received(b_, initial, forms, b_.ApplyAll(loop, operands));
      const auto [again, next] = body(loop.symbols.back(), carried);
      b_.sizes().set_origin(origin_);
      Require(next.size() == initial.size(), "it carries {} values, but its body gives {}",
              initial.size(), next.size());
      if (Widen(forms, initial, next)) continue;

      Values passed = Conformed(b_, next, forms);
      passed.insert(passed.begin(), AsCondition(b_, again));
      for (size_t i = 0; i < forms.size(); ++i) {
        if (!forms[i]) continue;
        if (IsComputedWith(carried[i])) forms[i]->RequireFaithfulTo(FormOf(initial[i]));
        forms[i]->NarrowTo(FormOf(next[i]));
      }
      return Close(Kind::kEndLoop, std::move(passed), initial, forms);
    }
  }

  Forms Joined(const Values& then, const Values& otherwise) const {
    Require(then.size() == otherwise.size(), "its arms give {} and {} results", then.size(),
            otherwise.size());
    Forms forms(then.size());
    for (size_t i = 0; i < forms.size(); ++i) {
      if (then[i] != otherwise[i]) forms[i] = FormOf(otherwise[i]).JoinedWith(FormOf(then[i]));
    }
    return forms;
  }

  /// Returns whether any form had to change to admit the next values.
  bool Widen(Forms& forms, const Values& initial, const Values& next) const {
    const Forms before = forms;
    for (size_t i = 0; i < forms.size(); ++i) {
      if (!forms[i] && next[i] == initial[i]) continue;
      forms[i] = forms[i].value_or(FormOf(initial[i])).JoinedWith(FormOf(next[i]));
    }
    return forms != before;
  }

  Values Close(Kind kind, Values operands, const Values& values, const Forms& forms) {
    const Boundary end = Describe(b_, kind, start_.region, forms);
    return Received(b_, values, forms, b_.ApplyAll(end, std::move(operands)));
  }

  /// Starts again with just one arm, and fails the runs that would take the other.
  Values OnlyArm(Value condition, bool kept, ArmBuilder arm, const Error& reason) {
    Restart();
    for (const bool taken : {true, false}) {
      b_.ApplyAll(Boundary{taken ? Kind::kIf : Kind::kElse, b_.sizes().NewRegion()},
                  taken ? Values{condition} : Values());
      if (taken != kept) b_.sizes().Forbid(reason.what());
    }
    b_.ApplyAll(Boundary{Kind::kEndIf, start_.region}, {});
    return arm(kept);
  }

  GraphBuilder& b_;
  std::string origin_;
  Graph::Checkpoint start_;
};

}  // namespace

Values BuildBranch(GraphBuilder& b, Value condition, ArmBuilder arm) {
  condition = AsCondition(b, condition);
  if (const std::optional<double> known = condition.scalar()) return arm(*known != 0);
  return Construct(b).Branch(condition, arm);
}

Values BuildLoop(GraphBuilder& b, Value condition, const Values& initial, BodyBuilder body) {
  return BuildBranch(b, condition, [&](bool entered) {
    return entered ? Construct(b).Loop(initial, body) : initial;
  });
}

Values BuildCountedLoop(GraphBuilder& b, const Dim& count, const Values& initial,
                        FunctionRef<Values(const Dim& turn, const Values& carried)> body) {
  return BuildLoop(b, IsBelow(b, 0, count), initial, [&](const Dim& turn, const Values& carried) {
    Values next = body(turn, carried);
    return TurnResult{IsBelow(b, turn + 1, count), std::move(next)};
  });
}

Values BuildScan(GraphBuilder& b, const Values& initial, const Values& sequences, size_t results,
                 FunctionRef<Values(const Values& arguments)> step) {
  Require(!sequences.empty() && results >= initial.size(), "it scans {} inputs for {} results",
          sequences.size(), results);
  Dim length = sequences[0].dim(0);
  for (const Value x : sequences) {
    length = b.sizes().RequireEqual(x.dim(0), length, "the length of a scanned input");
  }
  Values state = initial;
  state.resize(results, lists::Of(b, {}));
  return BuildCountedLoop(b, length, state, [&](const Dim& turn, const Values& carried) {
    Values arguments(carried.begin(), carried.begin() + std::ssize(initial));
    for (const Value x : sequences) arguments.push_back(Row(b, x, turn));
    Values next = step(arguments);
    for (size_t i = initial.size(); i < results; ++i) {
      next.at(i) = lists::Appended(b, carried[i], next.at(i));
    }
    return next;
  });
}

Value IsBelow(GraphBuilder& b, const Dim& size, const Dim& limit) {
  const Value flag = b.FromSizes({IfPositive(limit - size, 1, 0)}, DType::kInt64, Shape());
  return compose::CastTo(b, flag, DType::kBool);
}

}  // namespace proa::core
