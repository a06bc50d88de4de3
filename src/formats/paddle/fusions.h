#pragma once

#include "formats/paddle/program.h"

namespace proa::core::paddle {

/// Spells out what Paddle-Lite's converter, Paddle's own passes and its quantizers have folded into
/// operations: biases, residuals, activations and the scales of weights. So no converter needs to
/// know of them, and the optimizer fuses them again in its own way.
void Unfuse(Program& program);

}  // namespace proa::core::paddle
