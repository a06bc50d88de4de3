#include "ops/catalog.h"

namespace proa::core {

std::vector<Op> VisionOperators() { return {}; }

}  // namespace proa::core
