#include "ops/catalog.h"

namespace proa::core {

std::vector<Op> IndexingOperators() { return {}; }

}  // namespace proa::core
