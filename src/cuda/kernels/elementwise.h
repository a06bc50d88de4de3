#pragma once

#include "cuda/kernels/functions.h"

namespace proa::core::cuda {

/// Interprets the steps. All threads take the same branches, so memory sets the pace.
__device__ inline void Compute(const ChainProgram& chain) {
  int row = Item();
  const int column = chain.quads.Split(row) * 4;
  if (row >= chain.rows) return;
  const int count = chain.columns - column;
  Quad kept[Chain::kMaxSteps];
  Quad latest = {};
  for (int i = 0; i < chain.step_count; ++i) {
    const auto operand = [&](int index) {
      const int step = index - chain.input_count;
      if (step >= 0 && step == i - 1) return latest;
      if (step >= 0) return kept[step];
      const float* start = chain.inputs[index] + chain.row_starts.Offset(row, index);
      return (chain.stretched >> index & 1) != 0 ? Splat(*start) : Load(start + column, count);
    };
    const ChainProgram::Step& step = chain.steps[i];
    const Quad a = operand(step.a);
    latest = step.is_binary ? Apply(step.binary, a, operand(step.b)) : Apply(step.unary, a);
    if (step.is_kept) kept[i] = latest;
  }
  Store(latest, chain.y + row * chain.columns + column, count);
}

__device__ inline void Compute(const PixelDecoding& p) {
  int pixel = Item();
  if (pixel >= p.elements) return;
  const int channel = p.channels.Split(pixel);
  p.y[Item()] = fmaf(p.x[Item() + p.sources[channel]], p.gain[channel], p.offset[channel]);
}

__device__ inline void Compute(const Completion& p) {
  int row = Item();
  const int column = p.quads.Split(row) * 4;
  if (row >= p.rows) return;
  const int offset = row * p.columns + column;
  const int count = p.columns - column;
  Complete(p.outlet, Load(p.outlet.y + offset, count) + BiasOf(p.outlet, column, count), offset,
           count);
}

}  // namespace proa::core::cuda
