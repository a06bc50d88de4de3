#include "ops/catalog.h"

namespace proa::core {

std::vector<Op> QuantizationOperators() { return {}; }

}  // namespace proa::core
