#pragma once

#include <string_view>

#include "support/network.h"

namespace proa::testing {

/// Gives the network one random node of that operator, with odd sizes and every kind of attribute,
/// and makes its results the outputs. Throws for an operator that has no cases.
void AddRandomNode(Network& net, std::string_view op);

}  // namespace proa::testing
