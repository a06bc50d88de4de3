#pragma once

#include <optional>

#include "formats/onnx/site.h"
#include "ops/builder.h"

// What the operators that work head by head share.

namespace proa::core::onnx {

/// [batch, heads, steps, size], from [batch, steps, heads * size].
Value SplitIntoHeads(GraphBuilder& b, Value x, int64_t heads);
/// The same, unless the heads are apart already.
Value ByHead(Site& op, GraphBuilder& b, Value x, std::string_view count_attribute);
/// Repeats each head in place, until there are `heads`.
Value Shared(GraphBuilder& b, Value x, const Dim& heads);
/// Times `scale` or, if that is absent, over the root of the queries' size.
Value Tempered(GraphBuilder& b, Value x, std::optional<float> scale, Value query);
/// Undoes ByHead for a result of the same rank as `like`.
Value LaidOutLike(GraphBuilder& b, Value y, Value like);

}  // namespace proa::core::onnx
