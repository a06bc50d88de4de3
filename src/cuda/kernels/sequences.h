#pragma once

#include "cuda/kernels/functions.h"

namespace proa::core::cuda {

__device__ inline void Compute(const Recurrence& p) {
  using Cell = Recurrent::Cell;
  const auto sequence = static_cast<int>(blockIdx.x);
  const auto direction = static_cast<int>(blockIdx.y);
  const int units = p.units;
  const int width = p.gates * units;
  float* const hidden = SharedMemory();
  float* const cell = hidden + units;
  float* const reset_hidden = cell + units;
  float* const sums = reset_hidden + units;
  const auto for_each = [](int count, const auto& visit) {
    for (auto i = static_cast<int>(threadIdx.x); i < count; i += Recurrence::kThreads) visit(i);
    __syncthreads();
  };
  const auto multiply = [&](const float* state, int column) {
    const float* weights = p.weights + direction * units * width + column;
    float sum = 0;
    PROA_UNROLL_BY(16)
    for (int k = 0; k < units; ++k) sum = fmaf(state[k], weights[k * width], sum);
    sums[column] = sum;
  };
  const auto activated = [&](const Unary& f, float sum) {
    return Apply(f, Clamp(sum, -p.clip, p.clip));
  };
  const auto extra = [&](int part, int k) {
    const int parts = p.cell == Cell::kLstm ? 3 : 1;
    return p.extra != nullptr ? p.extra[(direction * parts + part) * units + k] : 0;
  };

  const int state = (direction * static_cast<int>(gridDim.x) + sequence) * units;
  for_each(units, [&](int k) {
    hidden[k] = p.first_hidden != nullptr ? p.first_hidden[state + k] : 0;
    cell[k] = p.first_cell != nullptr ? p.first_cell[state + k] : 0;
  });
  const int length = p.spans[2 * sequence + 1];
  for (int t = 0; t < std::max(length, p.padded_steps); ++t) {
    const int step = t < length && p.is_backward[direction] ? length - 1 - t : t;
    const int row = p.spans[2 * sequence] + step * p.row_step;
    const int at = (row * static_cast<int>(gridDim.y) + direction) * units;
    const auto emit = [&](int k, float own_hidden, float own_cell) {
      p.hiddens[at + k] = own_hidden;
      if (p.cells != nullptr) p.cells[at + k] = own_cell;
    };
    if (t >= length) {
      for_each(units, [&](int k) { emit(k, 0, 0); });
      continue;
    }
    const auto input = [&](int gate, int k) {
      return p.products[at * p.gates + p.places[gate] * units + k];
    };
    const auto sum = [&](int gate, int k) {
      return input(gate, k) + sums[p.places[gate] * units + k];
    };
    const bool resets_first = p.cell == Cell::kGruResetFirst;
    for_each(width, [&](int column) {
      if (!resets_first || !Within(column - p.places[2] * units, units)) multiply(hidden, column);
    });
    if (resets_first) {
      for_each(units, [&](int k) { reset_hidden[k] = hidden[k] * activated(p.gate, sum(0, k)); });
      for_each(units, [&](int k) { multiply(reset_hidden, p.places[2] * units + k); });
    }
    for_each(units, [&](int k) {
      if (p.cell == Cell::kPlain) {
        hidden[k] = activated(p.candidate, sum(0, k));
      } else if (p.cell == Cell::kLstm) {
        const float in = activated(p.gate, sum(0, k) + extra(0, k) * cell[k]);
        const float forget =
            p.complements ? 1 - in : activated(p.gate, sum(1, k) + extra(1, k) * cell[k]);
        cell[k] = forget * cell[k] + in * activated(p.candidate, sum(2, k));
        hidden[k] = activated(p.gate, sum(3, k) + extra(2, k) * cell[k]) * Apply(p.output, cell[k]);
      } else {
        float recurrent = sums[p.places[2] * units + k] + extra(0, k);
        if (!resets_first) recurrent *= activated(p.gate, sum(0, k));
        const float update = activated(p.gate, sum(1, k));
        const float kept = p.complements ? 1 - update : update;
        hidden[k] = kept * hidden[k] + (1 - kept) * activated(p.candidate, input(2, k) + recurrent);
      }
      emit(k, hidden[k], cell[k]);
    });
  }
  for_each(units, [&](int k) {
    p.last_hidden[state + k] = hidden[k];
    if (p.last_cell != nullptr) p.last_cell[state + k] = cell[k];
  });
}

__device__ inline void Compute(const SequencePooling& p) {
  int index = Item();
  if (index >= p.elements) return;
  const int column = p.width.Split(index);
  const auto [begin, end, factor] = p.sequences[index];
  float total = p.is_max ? -INFINITY : 0;
  for (int row = begin; row < end; ++row) {
    const float x = p.x[row * p.width.value + column];
    total = !p.is_max ? total + x : x > total || isnan(x) ? x : total;
  }
  p.y[Item()] = end > begin ? total * factor : p.empty;
}

}  // namespace proa::core::cuda
