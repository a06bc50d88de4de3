#pragma once

#include "api/size_table.h"
#include "formats/attributes.h"
#include "graph/op.h"
#include "proa/attributes.h"

// Between the public attributes, those of proa's operators, and those of a source model.

namespace proa::core {

/// One of proa's own operators, or a user's.
Op MakeOp(const std::string& name, const proa::Attributes& attributes, const SizeTable& sizes);

proa::Attributes PublicAttributes(const FieldMap& fields);

Attributes::Content SourceContent(const Attribute& attribute);
/// Throws UnsupportedError for a tensor or a graph.
Attribute PublicAttribute(const Attributes::Content& content);

}  // namespace proa::core
