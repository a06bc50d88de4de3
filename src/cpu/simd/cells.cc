#include "cpu/simd/cells.h"

#include <cmath>

#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/cells.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace proa::core::cpu::HWY_NAMESPACE {
namespace {

using Cell = Recurrent::Cell;

/// The branches go the same way for a whole run, so they cost next to nothing.
HWY_INLINE Vector Activate(const Unary& op, Vector x) {
  if (op.fn == Unary::Fn::kSigmoid) return Sigmoid(x);
  if (op.fn == Unary::Fn::kTanh) return Tanh(x);
  if (op.fn == Unary::Fn::kLeakyRelu) {
    return hn::IfNegativeThenElse(x, hn::Mul(x, Splat(op.scale)), x);
  }
  WithCheapActivation(op, [&](const auto& activation) PROA_VECTOR_LAMBDA { x = activation(x); });
  return x;
}

/// One vector of units of one sequence.
template <class Access>
struct Units {
  const Recurrent& op;
  const CellStep& step;
  Access access;
  int64_t unit;
  /// Where they lie in the states, the sums, the products and the results.
  int64_t state;
  const float* sums;
  const float* products;
  int64_t result;

  HWY_INLINE Vector Input(int64_t gate) const { return access.Load(products + step.gates[gate]); }
  HWY_INLINE Vector Product(int64_t gate) const { return access.Load(sums + step.gates[gate]); }
  HWY_INLINE Vector Sum(int64_t gate) const { return hn::Add(Input(gate), Product(gate)); }
  HWY_INLINE Vector Extra(int64_t part) const {
    return access.Load(step.extra + part * step.units + unit);
  }
  HWY_INLINE Vector Activated(const Unary& activation, Vector sum) const {
    return Activate(activation,
                    std::isinf(op.clip) ? sum : Clamp(sum, Splat(-op.clip), Splat(op.clip)));
  }
  HWY_INLINE void Emit(Vector hidden) const {
    access.Store(hidden, step.hidden + state);
    access.Store(hidden, step.all_hidden + result);
  }
};

HWY_INLINE void ForUnits(const CellStep& given, const auto& body) {
  const CellStep step = given;  // A copy, which the stores cannot change.
  const Recurrent& op = *step.op;
  const int64_t gates = op.gates();
  for (int64_t i = 0; i < step.sequences; ++i) {
    const int64_t offset = step.offsets[i];
    ForVectors(step.units, [&]<class Access>(int64_t k, Access access) PROA_VECTOR_LAMBDA {
      body(Units<Access>{op, step, access, k, i * step.units + k,
                         step.sums + i * gates * step.units + k, step.products + offset * gates + k,
                         offset + k});
    });
  }
}

void Reset(const CellStep& step) {
  ForUnits(step, [](const auto& u) PROA_VECTOR_LAMBDA {
    const Vector old = u.access.Load(u.step.hidden + u.state);
    u.access.Store(hn::Mul(u.Activated(u.op.gate, u.Sum(0)), old), u.step.cell + u.state);
  });
}

HWY_NOINLINE void AdvanceGru(const CellStep& step) {
  ForUnits(step, [](const auto& u) PROA_VECTOR_LAMBDA {
    Vector recurrent = u.Product(2);
    if (u.step.extra != nullptr) recurrent = hn::Add(recurrent, u.Extra(0));
    if (u.op.cell == Cell::kGru) recurrent = hn::Mul(recurrent, u.Activated(u.op.gate, u.Sum(0)));
    const Vector candidate = u.Activated(u.op.candidate, hn::Add(u.Input(2), recurrent));
    const Vector update = u.Activated(u.op.gate, u.Sum(1));
    const Vector old = u.access.Load(u.step.hidden + u.state);
    const Vector weighed = u.op.complements ? candidate : old;
    const Vector other = u.op.complements ? old : candidate;
    u.Emit(hn::MulAdd(update, weighed, hn::NegMulAdd(update, other, other)));
  });
}

HWY_NOINLINE void AdvanceLstm(const CellStep& step) {
  ForUnits(step, [](const auto& u) PROA_VECTOR_LAMBDA {
    Vector cell = u.access.Load(u.step.cell + u.state);
    const auto gate = [&](int64_t index, int64_t peephole) PROA_VECTOR_LAMBDA {
      const Vector sum = u.Sum(index);
      return u.Activated(u.op.gate,
                         u.step.extra != nullptr ? hn::MulAdd(u.Extra(peephole), cell, sum) : sum);
    };
    const Vector in = gate(0, 0);
    const Vector forget = u.op.complements ? hn::Sub(Splat(1), in) : gate(1, 1);
    cell = hn::MulAdd(forget, cell, hn::Mul(in, u.Activated(u.op.candidate, u.Sum(2))));
    u.access.Store(cell, u.step.cell + u.state);
    if (u.step.all_cells != nullptr) u.access.Store(cell, u.step.all_cells + u.result);
    u.Emit(hn::Mul(gate(3, 2), Activate(u.op.output, cell)));
  });
}

void Advance(const CellStep& step) {
  if (step.op->cell == Cell::kLstm) return AdvanceLstm(step);
  if (step.op->cell != Cell::kPlain) return AdvanceGru(step);
  ForUnits(step,
           [](const auto& u) PROA_VECTOR_LAMBDA { u.Emit(u.Activated(u.op.candidate, u.Sum(0))); });
}

constexpr CellRoutines kRoutines = {Reset, Advance};

}  // namespace
}  // namespace proa::core::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
const proa::core::cpu::CellRoutines& proa::core::cpu::CellsFor(Isa isa) {
  return PROA_FOR_ISA(isa, kRoutines);
}
#endif
