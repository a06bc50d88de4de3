#include "ops/catalog.h"

namespace proa::core {

std::vector<Op> ControlOperators() { return {}; }

}  // namespace proa::core
