#include "ops/catalog.h"

#include "ops/beams.h"
#include "ops/custom.h"
#include "ops/elementwise.h"
#include "ops/fourier.h"
#include "ops/indexing.h"
#include "ops/integers.h"
#include "ops/inverse.h"
#include "ops/layers.h"
#include "ops/movement.h"
#include "ops/ordering.h"
#include "ops/padding.h"
#include "ops/products.h"
#include "ops/reductions.h"
#include "ops/resampling.h"
#include "ops/sizes.h"
#include "ops/sources.h"

namespace proa::core {
namespace {

std::vector<Op> GeneralOperators() {
  return {ArgExtreme(),    BeamHistory(), BitCast(),        Compare(),      Cumulate(),
          Determinant(),   Fourier(),     GatherElements(), GatherSlices(), Iota(),
          MatrixInverse(), Pad(),         Random(),         RowOrder(),     ScatterElements(),
          ScatterSlices(), TopK(),        TruePositions(),  Where()};
}

std::vector<Op> IntegerOperators() { return {Dequantize(), IntegerLayer(), Quantize()}; }

}  // namespace

std::span<const Op> OperatorSet() {
  static const std::vector<Op> kOperators = [] {
    std::vector<Op> all = {AdaptivePool(), Attention(), Binary(),    BindSizes(),     Cast(),
                           Chain(),        Concat(),    Conv(),      ConvTranspose(), Expand(),
                           Gather(),       LayerNorm(), Linear(),    MatMul(),        Pool(),
                           Custom(),       Reduce(),    Reshape(),   Resize(),        Sizes(),
                           Slice(),        Softmax(),   Transpose(), Unary()};
    for (const auto& family : {ControlOperators(), GeneralOperators(), IntegerOperators(),
                               SequenceOperators(), VisionOperators()}) {
      all.insert(all.end(), family.begin(), family.end());
    }
    std::ranges::sort(all, {}, &Op::name);
    return all;
  }();
  return kOperators;
}

const Op* FindOperator(std::string_view name) {
  const auto found = std::ranges::find(OperatorSet(), name, &Op::name);
  return found != OperatorSet().end() ? &*found : nullptr;
}

}  // namespace proa::core
