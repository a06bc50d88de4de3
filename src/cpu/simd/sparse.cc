#include "cpu/simd/sparse.h"

#include <algorithm>

#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/sparse.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace proa::core::cpu::HWY_NAMESPACE {
namespace {

constexpr int kBlockVectors = 8;

bool AllBelow(const int32_t* indices, int64_t count, int64_t limit) {
  uint32_t largest = 0;
  for (int64_t i = 0; i < count; ++i)
    largest = std::max(largest, static_cast<uint32_t>(indices[i]));
  return count == 0 || largest < std::min<int64_t>(limit, int64_t{1} << 31);
}

/// For one column, a vector holds several entries of a row.
void MultiplyVector(const SparseProduct& p, Range rows) {
  const hn::RebindToSigned<Floats> integers;
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    auto [entry, end] = p.entries[row];
    Vector sum = hn::Zero(kFloats);
    for (; entry + kLanes <= end; entry += kLanes) {
      const Vector x = hn::GatherIndex(kFloats, p.dense, hn::LoadU(integers, p.indices + entry));
      sum = hn::MulAdd(Whole{}.Load(p.values + entry), x, sum);
    }
    float total = hn::ReduceSum(kFloats, sum);
    for (; entry < end; ++entry) total += p.values[entry] * p.dense[p.indices[entry]];
    p.out[row] = total;
  }
}

template <int kVectors, class Last>
HWY_NOINLINE void MultiplyRows(const SparseProduct& product, Range rows, int64_t column,
                               Last last) {
  // A narrow block takes several entries at a time, to hide the latency of its sums.
  constexpr int kChains = std::max(4 / kVectors, 1);
  const SparseProduct p = product;
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    Tile<kChains, kVectors> sums;
    sums.ForEach([](int, int, Vector& sum) PROA_VECTOR_LAMBDA { sum = hn::Zero(kFloats); });
    const auto add = [&](int64_t entry, int j, Vector& sum) PROA_VECTOR_LAMBDA {
      const float* from = p.dense + p.indices[entry] * p.width + column + j * kLanes;
      sum = hn::MulAdd(Splat(p.values[entry]),
                       j + 1 < kVectors ? Whole{}.Load(from) : last.Load(from), sum);
    };
    const Range own = p.entries[row];
    int64_t entry = own.begin;
    for (; entry + kChains <= own.end; entry += kChains) {
      sums.ForEach([&](int i, int j, Vector& sum) PROA_VECTOR_LAMBDA { add(entry + i, j, sum); });
    }
    for (; entry < own.end; ++entry) {
      PROA_UNROLL
      for (int j = 0; j < kVectors; ++j) add(entry, j, sums.at[0][j]);
    }
    float* to = p.out + row * p.width + column;
    PROA_UNROLL
    for (int j = 0; j < kVectors; ++j) {
      Vector sum = sums.at[0][j];
      for (int i = 1; i < kChains; ++i) sum = hn::Add(sum, sums.at[i][j]);
      j + 1 < kVectors ? Whole{}.Store(sum, to + j * kLanes) : last.Store(sum, to + j * kLanes);
    }
  }
}

template <int kVectors = kBlockVectors>
void Multiply(const SparseProduct& p, Range rows, Range columns) {
  if (p.width == 1) return MultiplyVector(p, rows);
  const int64_t in_last = columns.size() - (kVectors - 1) * kLanes;
  if (in_last == kLanes) {
    MultiplyRows<kVectors>(p, rows, columns.begin, Whole{});
  } else if (in_last > 0) {
    MultiplyRows<kVectors>(p, rows, columns.begin, Partial{static_cast<size_t>(in_last)});
  } else if constexpr (kVectors > 1) {
    Multiply<kVectors - 1>(p, rows, columns);
  }
}

constexpr SparseRoutines kRoutines = {kBlockVectors * kLanes, AllBelow, Multiply<>};

}  // namespace
}  // namespace proa::core::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
const proa::core::cpu::SparseRoutines& proa::core::cpu::SparseFor(Isa isa) {
  return PROA_FOR_ISA(isa, kRoutines);
}
#endif
