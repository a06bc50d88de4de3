#pragma once

#include "cuda/kernels/quad.h"

namespace proa::core::cuda {

__device__ inline void MoveUnit(int bytes, const void* from, int source, void* to, int target) {
  const auto move = [&]<class Unit>(Unit) {
    static_cast<Unit*>(to)[target] = static_cast<const Unit*>(from)[source];
  };
  switch (bytes) {
    case 16: return move(Quad{});
    case 8: return move(uint64_t{});
    case 4: return move(uint32_t{});
    case 2: return move(uint16_t{});
    default: return move(uint8_t{});
  }
}

__device__ inline void Compute(const Literal& p) {
  if (Item() < p.count) p.to[Item()] = p.bytes[Item()];
}

__device__ inline void Compute(const Copies& copies) {
  const Copies::Part& part = copies.parts[blockIdx.y];
  const int unit = Item();
  if (unit >= part.units) return;
  MoveUnit(part.unit_bytes, part.from, part.walk.Offset(unit, 0), part.to,
           part.walk.Offset(unit, 1));
}

__device__ inline void Compute(const MatrixTranspose& p) {
  __shared__ uint32_t tile[kWarp][kWarp + 1];
  auto matrix = static_cast<int>(blockIdx.x);
  const int left = p.column_tiles.Split(matrix) * kWarp;
  const int top = p.row_tiles.Split(matrix) * kWarp;
  const int start = matrix * p.rows * p.columns;
  const auto lane = static_cast<int>(threadIdx.x % kWarp);
  const auto warp = static_cast<int>(threadIdx.x / kWarp);
  PROA_UNROLL for (int i = 0; i < kWarp; i += kBlock / kWarp) {
    const int row = top + warp + i;
    if (row < p.rows && left + lane < p.columns)
      tile[warp + i][lane] = p.x[start + row * p.columns + left + lane];
  }
  __syncthreads();
  PROA_UNROLL for (int i = 0; i < kWarp; i += kBlock / kWarp) {
    const int column = left + warp + i;
    if (column < p.columns && top + lane < p.rows)
      p.y[start + column * p.rows + top + lane] = tile[lane][warp + i];
  }
}

__device__ inline void Compute(const Lookup& p) {
  int outer = Item();
  if (outer >= p.units) return;
  const int unit = p.row.Split(outer);
  const int position = p.positions[p.count.Split(outer)];
  MoveUnit(p.unit_bytes, p.x, (outer * p.size + position) * p.row.value + unit, p.y, Item());
}

__device__ inline void Compute(const Padding& p) {
  int rest = Item();
  if (rest >= p.elements) return;
  int offset = 0;
  for (int axis = p.rank - 1, stride = 1; axis >= 0; stride *= p.inputs[axis--]) {
    const int64_t source =
        Pad::SourceOf(p.mode, p.outputs[axis].Split(rest) - p.before[axis], p.inputs[axis]);
    if (source < 0) {
      p.y[Item()] = p.value != nullptr ? *p.value : 0;
      return;
    }
    offset += static_cast<int>(source) * stride;
  }
  p.y[Item()] = p.x[offset];
}

}  // namespace proa::core::cuda
