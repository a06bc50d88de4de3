#include "ops/control.h"

#include <gmock/gmock.h>

#include "ops/flow.h"
#include "ops/lists.h"
#include "optimize/optimize.h"
#include "runtime/context.h"
#include "runtime/updates.h"
#include "support/network.h"

namespace proa::core::testing {
namespace {

using namespace compose;
using Kind = Boundary::Kind;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

class ControlFlow : public ::testing::Test, public Network {
 protected:
  Value Truth() { return Input(Converted(TensorOf<int64_t>({1}, {}), DType::kBool)); }
  Dim Count() { return b.ToSizes(Input(TensorOf<int64_t>({1}, {})))[0]; }

  void Set(size_t input, int64_t value) {
    inputs[input] = Converted(TensorOf<int64_t>({value}, {}), inputs[input].dtype());
  }

  Value Repeat(const Dim& count, Value initial, FunctionRef<Value(const Dim&, Value)> step) {
    return BuildCountedLoop(b, count, {initial}, [&](const Dim& turn, const Values& carried) {
      return Values{step(turn, carried[0])};
    })[0];
  }

  Tensors Result(std::vector<StageProfile>* profile = nullptr) {
    if (!context_) {
      graph.EraseUnused();
      plan_ = std::make_unique<Plan>(MakePlan(graph, ChooseKernels(graph, {})));
      context_ = std::make_unique<Context>(*plan_, nullptr);
    }
    return context_->Run(InputViews(), profile);
  }

  size_t UpdatesInPlace() {
    graph.EraseUnused();
    return FindInPlaceUpdates(ChooseKernels(graph, {})).size();
  }

  std::unique_ptr<Plan> plan_;
  std::unique_ptr<Context> context_;
};

TEST_F(ControlFlow, AConstantConditionSelectsAtLoad) {
  const Value x = Input({2});
  const auto arm = [&](bool taken) { return Values{taken ? Reshaped(b, x, {3}) : x}; };
  EXPECT_THAT(BuildBranch(b, b.Scalar(0, DType::kBool), arm), ElementsAre(x));
  EXPECT_THAT(graph.nodes(), IsEmpty());
}

TEST_F(ControlFlow, AnArmConstrainsOnlyTheRunsThatTakeIt) {
  const Value truth = Truth();
  const Value x = Input({5}, {0});
  Output(BuildBranch(b, truth, [&](bool taken) {
    return Values{taken ? Reshaped(b, x, {2, 3}) : Reshaped(b, x, {1, x.dim(0)})};
  })[0]);
  Output(Concatenate(b, {x, x}, 0));
  Optimize(graph);
  EXPECT_THAT([&] { Result(); }, ThrowsMessage<InputError>(HasSubstr("must be 6, but is 5")));
  Set(0, 0);
  EXPECT_THAT(Result()[0].shape(), ElementsAre(1, 5));
  EXPECT_THAT(Result()[1].shape(), ElementsAre(10));
}

TEST_F(ControlFlow, AnArmThatNoInputFitsFailsOnlyWhenTaken) {
  const Value truth = Truth();
  const Value x = Input({5});
  Output(BuildBranch(b, truth,
                     [&](bool taken) { return Values{taken ? Reshaped(b, x, {2, 3}) : x}; })[0]);
  EXPECT_THAT([&] { Result(); }, ThrowsMessage<InputError>(HasSubstr("must be 6, but is 5")));
  Set(0, 0);
  EXPECT_TRUE(SameBits(Result()[0], inputs[1]));
}

TEST_F(ControlFlow, ALoopThatIsNotEnteredConstrainsNothing) {
  const Dim count = Count();
  const Value x = Input({5}, {0});
  Output(Repeat(count, x, [&](const Dim&, Value h) { return Add(b, h, Weights({4})); }));
  EXPECT_THROW(Result(), InputError);
  Set(0, 0);
  EXPECT_TRUE(SameBits(Result()[0], inputs[1]));
}

TEST_F(ControlFlow, ArmsOfDifferentRanksAreRefused) {
  const Value truth = Truth();
  const Value x = Input({2, 3});
  const auto arm = [&](bool taken) { return Values{taken ? x : Reshaped(b, x, {6})}; };
  EXPECT_THAT([&] { BuildBranch(b, truth, arm); },
              ThrowsMessage<UnsupportedError>(HasSubstr("float32[6] on one path")));
}

TEST_F(ControlFlow, ASqueezeThatDependsOnASizeServesTheRunsInWhichItApplies) {
  const Value x = Input({1, 3}, {0});
  Output(BuildBranch(b, IsBelow(b, x.dim(0), 2),
                     [&](bool taken) { return Values{taken ? Squeeze(b, x, {0}) : x}; })[0]);
  EXPECT_THAT(Result()[0].shape(), ElementsAre(3));
  inputs[0] = random.Floats({2, 3});
  EXPECT_THAT([&] { Result(); }, ThrowsMessage<InputError>(HasSubstr("must be 1, but is 2")));
}

TEST_F(ControlFlow, OnlyTheSizesThatChangeBecomeSymbols) {
  const Value x = Input({2, 3, 4}, {0});
  const Value y = Repeat(5, x, [&](const Dim&, Value h) { return Concatenate(b, {h, x}, 1); });
  EXPECT_EQ(y.dim(0), x.dim(0));
  EXPECT_EQ(y.dim(2), 4);
  Output(y);
  EXPECT_THAT(Result()[0].shape(), ElementsAre(2, 18, 4));
}

TEST_F(ControlFlow, TheFirstTurnSeesTheInitialValueInItsOwnRank) {
  const Value x = Input(TensorOf<float>({1, 2}, {2}));
  Output(Repeat(3, b.Scalar(1), [&](const Dim& turn, Value h) {
    const Value sum =
        Reduced(b, Flatten(b, Unsqueeze(b, h, {0}), 0, -1), Reduce::Fn::kSum, {0}, false);
    return Add(b, Mul(b, sum, x), CastTo(b, b.FromSizes({turn}), DType::kFloat32));
  }));
  // The turns give [1, 2], [4, 7] and then this.
  EXPECT_THAT(ElementsAs<float>(Result()[0]), ElementsAre(13, 24));
}

TEST_F(ControlFlow, APlaceholderThatIsNotReadCostsNoSecondBody) {
  const Value x = Input({2, 3});
  Output(Repeat(3, b.Scalar(0), [&](const Dim& turn, Value) { return Sliced(b, x, 1, 0, turn); }));
  graph.EraseUnused();
  EXPECT_EQ(std::ranges::count(Operators(), "Slice"), 1);
  EXPECT_THAT(Result()[0].shape(), ElementsAre(2, 2));
}

TEST_F(ControlFlow, ARankThatKeepsChangingIsRefused) {
  const auto grow = [&](const Dim&, Value h) { return Unsqueeze(b, h, {0}); };
  EXPECT_THROW(Repeat(3, Input({2}), grow), UnsupportedError);
}

TEST_F(ControlFlow, WhatALoopOnlyPassesOnStaysConstant) {
  const Value weights = Weights({2});
  const Values results =
      BuildCountedLoop(b, 5, {Input({2}), weights}, [&](const Dim&, const Values& carried) {
        return Values{Add(b, carried[0], carried[1]), carried[1]};
      });
  EXPECT_EQ(results[1], weights);
}

TEST_F(ControlFlow, WorkThatIsTheSameInEachTurnMovesOutOfTheLoop) {
  const Value x = Input({2, 4}, {0});
  const Value weights = Weights({4, 4});
  Output(Repeat(5, x, [&](const Dim&, Value h) {
    return Add(b, MatrixProduct(b, x, weights), Mul(b, h, h));
  }));
  Optimize(graph);
  EXPECT_THAT(Operators(),
              ElementsAre("Linear", "Boundary Loop", "Chain mul add", "Sizes", "Boundary EndLoop"));
}

TEST_F(ControlFlow, AListGrowsInPlaceEvenWithinABranch) {
  const Value truth = Truth();
  const Value x = Input({3});
  const Value list = Repeat(5, lists::Of(b, {}), [&](const Dim&, Value before) {
    return BuildBranch(b, truth, [&](bool taken) {
      return Values{taken ? lists::Appended(b, before, x) : before};
    })[0];
  });
  Output(lists::Stacked(b, list, 1));
  EXPECT_EQ(UpdatesInPlace(), 2) << "its elements and its shapes";
  EXPECT_THAT(Result()[0].shape(), ElementsAre(3, 5));
  Set(0, 0);
  EXPECT_THAT(Result()[0].shape(), ElementsAre(3, 0));
}

TEST_F(ControlFlow, AValueThatIsStillNeededIsNotOverwritten) {
  const Value row = Input({1});
  Output(Repeat(5, Input({3}),
                [&](const Dim&, Value h) { return Add(b, b.Apply(Splice{1, 1}, {h, row}), h); }));
  EXPECT_EQ(UpdatesInPlace(), 0);
}

TEST_F(ControlFlow, APositionOutsideAListIsAnInputError) {
  const Dim position = Count();
  Output(lists::Item(b, lists::Of(b, {Input({2}), Input({3})}), position));
  for (const int64_t inside : {-2, -1, 0, 1}) {
    Set(0, inside);
    EXPECT_TRUE(SameBits(Result()[0], inputs[1 + (inside + 2) % 2]));
  }
  for (const int64_t outside : {-3, 2}) {
    Set(0, outside);
    EXPECT_THAT([&] { Result(); }, ThrowsMessage<InputError>(HasSubstr("list")));
  }
}

TEST_F(ControlFlow, ItemsOfDifferentShapesCannotBeStacked) {
  const Dim count = Count();
  const Value x = Input({4});
  const Value list = Repeat(count, lists::Of(b, {}), [&](const Dim& turn, Value before) {
    return lists::Appended(b, before, Sliced(b, x, 0, 0, turn + 1));
  });
  Output(lists::Stacked(b, list, 0));
  EXPECT_THAT(Result()[0].shape(), ElementsAre(1, 1));
  Set(0, 2);
  EXPECT_THROW(Result(), InputError);
}

TEST_F(ControlFlow, AProfileSumsTheTurnsOfEachStage) {
  const Value weights = Weights({4, 4});
  Output(
      Repeat(5, Input({1, 4}), [&](const Dim&, Value h) { return MatrixProduct(b, h, weights); }));
  std::vector<StageProfile> profile;
  Result(&profile);
  ASSERT_EQ(profile.size(), plan_->stages.size());
  EXPECT_EQ(profile[0].flops, 5 * 2 * 4 * 4);
}

// A saved engine may hold any nodes, so these are built by hand.

TEST_F(ControlFlow, ABranchMustEnd) {
  b.ApplyAll(Boundary{Kind::kIf, 1}, {Truth()});
  EXPECT_THAT([&] { Result(); }, ThrowsMessage<ModelError>(HasSubstr("has no end")));
}

TEST_F(ControlFlow, AnEndMustMatchItsStart) {
  const Value truth = Truth();
  b.ApplyAll(Boundary{Kind::kIf, 1}, {truth});
  b.ApplyAll(Boundary{Kind::kEndLoop, 0}, {truth});
  EXPECT_THAT([&] { Result(); }, ThrowsMessage<ModelError>(HasSubstr("does not match")));
}

TEST_F(ControlFlow, AValueCannotLeaveItsArm) {
  const Value x = Input({2});
  Value inner;
  BuildBranch(b, Truth(), [&](bool) {
    inner = Add(b, x, x);
    return Values();
  });
  Output(inner);
  EXPECT_THAT([&] { Result(); },
              ThrowsMessage<ModelError>(HasSubstr("outside the loop or branch")));
}

TEST_F(ControlFlow, ASizeCannotLeaveItsLoop) {
  Dim inner;
  Repeat(2, Input({2}), [&](const Dim& turn, Value h) {
    inner = turn;
    return h;
  });
  Output(Fill(b, {inner}, 1));
  EXPECT_THAT([&] { Result(); }, ThrowsMessage<ModelError>(HasSubstr("where it is not known")));
}

}  // namespace
}  // namespace proa::core::testing
