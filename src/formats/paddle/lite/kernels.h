#pragma once

#include "formats/paddle/expansion.h"
#include "formats/paddle/lite/document.h"

// Paddle-Lite's converter picks a kernel for each operation, for one kind of device.

namespace proa::core::paddle::lite {

/// The attribute that names it, as "type/alias/target/precision/layout".
inline constexpr std::string_view kKernel = "__@kernel_type_attr@__";

/// Throws UnsupportedError for operations that hold what only their device's kernels can read.
void RequirePortable(const Document& document);

/// The block that a `subgraph` stands for, or 0 if the file does not have it.
size_t SubBlockOf(const OpDesc& subgraph, const Document& document);

/// Spells out what an operation's kernel adds to its meaning: the scales of 8-bit operands and
/// results, and the conversion that a `calib` makes. Returns the step that must come last, if the
/// result is 8-bit. Does nothing to an operation that has no kernel.
std::optional<Step> UndoKernelChoice(Expansion& op);

}  // namespace proa::core::paddle::lite
