#pragma once

#include "formats/paddle/program.h"

namespace proa::core::paddle::lite {

/// Before 2.7, Paddle-Lite's converter dropped the inputs' types and ranks. This works them out
/// from the operators that read each input.
void CompleteInputs(Program& program);

}  // namespace proa::core::paddle::lite
