#include "ops/boxes.h"
#include "ops/catalog.h"
#include "ops/edges.h"
#include "ops/nms.h"
#include "ops/normalization.h"
#include "ops/sampling.h"
#include "ops/spread.h"

namespace proa::core {

std::vector<Op> VisionOperators() {
  return {DecayScores(), DecodeBoxes(), DecodePixels(), Fold(),     GridSample(),
          Interpolate(), Moments(),     Nms(),          Peak(),     PoolIndices(),
          RoiAlign(),    RoiPool(),     SpreadTaps(),   YoloBoxes()};
}

}  // namespace proa::core
