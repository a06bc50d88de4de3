#pragma once

#include <vector>

#include "formats/paddle/lite/document.h"

namespace proa::core::paddle::lite {

struct Assembled {
  Program program;
  /// One for each of the program's.
  std::vector<Tensor> parameters;
};

/// Makes a document the Paddle program that it stands for, whichever device's kernels were chosen
/// for it. Throws UnsupportedError if it was compiled for a device in a way that cannot be undone.
Assembled Assemble(Document document);

}  // namespace proa::core::paddle::lite
