#pragma once

#include "support/network.h"

// The cases of AddRandomNode for layers, in floats and in bytes.

namespace proa::core::testing {

Values LinearCase(Network& net);
Values ConvCase(Network& net);
Values ConvTransposeCase(Network& net);
Values QuantizeCase(Network& net);
Values DequantizeCase(Network& net);
Values IntegerLayerCase(Network& net);

}  // namespace proa::core::testing
