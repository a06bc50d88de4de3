#pragma once

#include <string_view>

#include "support/network.h"

namespace proa::core::testing {

/// Gives the network one random node of that operator, with odd sizes and every kind of attribute,
/// and makes its results the outputs. Throws for an operator that has no cases.
void AddRandomNode(Network& net, std::string_view op);

/// Gives the network a random tree of image operators, with skips, joins and changes of size.
void AddRandomImageNetwork(Network& net);

/// Gives the network a random graph as a converter would spell it, for the optimizer to work on. It
/// starts from an image, a padded batch or a ragged one, with sizes that are fixed or symbolic.
void AddRandomGraph(Network& net);

}  // namespace proa::core::testing
