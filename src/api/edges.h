#pragma once

#include "formats/model.h"

namespace proa::core {

/// The model with the options' `images` and `argmax` built into its graph. Throws InputError for
/// one that does not fit it.
Model WithEdges(Model model, const Options& options);

}  // namespace proa::core
