// Random programs of nested loops and branches, against a direct interpreter. They alias, swap,
// grow and overwrite their variables, which is where sharing memory could go wrong.

#include <gmock/gmock.h>

#include <algorithm>

#include "cpu/kernels.h"
#include "formats/native/native.h"
#include "ops/compose_math.h"
#include "ops/control.h"
#include "ops/flow.h"
#include "ops/lists.h"
#include "optimize/optimize.h"
#include "runtime/context.h"
#include "support/network.h"

namespace proa::core::testing {
namespace {

using namespace compose;

/// Each is a vector of small whole numbers, which floats hold exactly. A list follows them.
constexpr int64_t kVariables = 3;
constexpr float kBound = 99;

struct Statement {
  enum Kind { kCopy, kSwap, kMap, kAppend, kOverwrite, kPush, kReplace, kRead, kIf, kLoop };

  Kind kind;
  int64_t target;
  int64_t a;
  int64_t b;
  std::vector<Statement> first = {};
  std::vector<Statement> second = {};
};

std::vector<Statement> RandomBlock(Random& random, int depth) {
  std::vector<Statement> block(random.Int(depth == 0 ? 2 : 0, 4));
  for (Statement& s : block) {
    const auto variable = [&] { return random.Int(0, kVariables - 1); };
    const bool nests = depth < 3 && random.Int(0, depth + 1) == 0;
    s.kind = nests ? random.OneOf({Statement::kIf, Statement::kLoop})
                   : static_cast<Statement::Kind>(random.Int(0, Statement::kRead));
    s.target = variable();
    s.a = random.Flip() ? s.target : variable();
    s.b = variable();
    if (nests) s.first = RandomBlock(random, depth + 1);
    if (s.kind == Statement::kIf) s.second = RandomBlock(random, depth + 1);
  }
  return block;
}

struct Interpreter {
  void Run(const std::vector<Statement>& block) {
    for (const Statement& s : block) Run(s);
  }

  void Run(const Statement& s) {
    std::vector<float> a = variables[s.a];
    const float b = variables[s.b].back();
    switch (s.kind) {
      case Statement::kCopy: break;
      case Statement::kSwap: return std::swap(variables[s.target], variables[s.b]);
      case Statement::kMap:
        for (float& x : a) x = std::clamp(b - x + 1, -kBound, kBound);
        break;
      case Statement::kAppend: a.push_back(b); break;
      case Statement::kOverwrite: a[0] = b; break;
      case Statement::kPush: return list.push_back(a);
      case Statement::kReplace: list[0] = a; return;
      case Statement::kRead: a = list.back(); break;
      case Statement::kIf: return Run(a.back() < b ? s.first : s.second);
      case Statement::kLoop:
        for (int64_t turn = 0; turn < turns; ++turn) Run(s.first);
        return;
    }
    variables[s.target] = a;
  }

  int64_t turns;
  std::vector<std::vector<float>> variables;
  std::vector<std::vector<float>> list;
};

struct Compiler {
  Values Build(const std::vector<Statement>& block, Values state) {
    for (const Statement& s : block) Build(s, state);
    return state;
  }

  Value Last(Value x) { return b.Apply(Slice{{{x.dim(0) - 1, 1}}}, {x}); }

  void Build(const Statement& s, Values& state) {
    const Value a = state[s.a];
    const Value last = Last(state[s.b]);
    Value& target = state[s.target];
    Value& list = state[kVariables];
    switch (s.kind) {
      case Statement::kCopy: target = Reshaped(b, Unsqueeze(b, a, {0}), a.shape()); break;
      case Statement::kSwap: std::swap(target, state[s.b]); break;
      case Statement::kMap:
        target = b.Apply(Unary::Clip(-kBound, kBound), {Add(b, Sub(b, last, a), b.Scalar(1))});
        break;
      case Statement::kAppend: target = b.Apply(Splice{a.dim(0), 0}, {a, last}); break;
      case Statement::kOverwrite: target = b.Apply(Splice{0, 1}, {a, last}); break;
      case Statement::kPush: list = lists::Appended(b, list, a); break;
      case Statement::kReplace: list = lists::Replaced(b, list, 0, a); break;
      case Statement::kRead: target = lists::Item(b, list, -1); break;
      case Statement::kIf:
        state = BuildBranch(b, Compared(b, Compare::Fn::kLess, Last(a), last),
                            [&](bool taken) { return Build(taken ? s.first : s.second, state); });
        break;
      case Statement::kLoop:
        state = BuildCountedLoop(b, turns, state, [&](const Dim&, const Values& carried) {
          return Build(s.first, carried);
        });
        break;
    }
  }

  GraphBuilder& b;
  Dim turns;
};

enum class Route { kReference, kOptimized, kSaved };

Plan PlanBy(Route route, Graph& graph) {
  graph.EraseUnused();
  if (route == Route::kReference) return MakePlan(graph, ChooseKernels(graph, {}));
  Optimize(graph);
  if (route == Route::kSaved) {
    graph = native::Read(CopyBytes(native::Write({.graph = std::move(graph)}))).graph;
  }
  return MakePlan(graph, cpu::Lower(graph, cpu::ChooseIsa("")));
}

class RandomControlFlow : public ::testing::TestWithParam<Route> {};

TEST_P(RandomControlFlow, AgreesWithAnInterpreter) {
  for (int seed = 0; seed < 150; ++seed) {
    Network net(seed);
    const std::vector<Statement> program = RandomBlock(net.random, 0);
    Compiler compiler = {net.b, net.b.ToSizes(net.Input(TensorOf<int64_t>({0}, {})))[0]};
    Values state = {net.Input({2}), net.Input({1}, {0}), net.b.Constant(TensorOf<float>({7}, {1}))};
    state.push_back(lists::Of(net.b, {state[0]}));
    state = compiler.Build(program, state);
    state[kVariables] = lists::Concatenated(net.b, state[kVariables], 0);
    for (const Value value : state) net.Output(value);
    SCOPED_TRACE(Format("seed {}\n{}", seed, ToString(net.graph)));
    const Plan plan = PlanBy(GetParam(), net.graph);
    Context context(plan, nullptr);

    for (const int64_t turns : {3, 0, 1, 2}) {
      const auto number = [&] { return static_cast<float>(net.random.Int(-9, 9)); };
      Interpreter expected = {turns, {{number(), number()}, std::vector(1 + turns, number()), {7}}};
      expected.list = {expected.variables[0]};
      net.inputs = {TensorOf<int64_t>({turns}, {}), TensorOf(expected.variables[0], {2}),
                    TensorOf(expected.variables[1], {1 + turns})};
      const Tensors outputs = context.Run(net.InputViews());
      expected.Run(program);
      std::vector<float>& joined = expected.variables.emplace_back();
      for (const auto& item : expected.list) joined.insert(joined.end(), item.begin(), item.end());
      for (size_t i = 0; i < outputs.size(); ++i) {
        ASSERT_EQ(ElementsAs<float>(outputs[i]), expected.variables[i]) << turns << " turns, " << i;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, RandomControlFlow,
                         ::testing::Values(Route::kReference, Route::kOptimized, Route::kSaved));

}  // namespace
}  // namespace proa::core::testing
