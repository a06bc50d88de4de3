#pragma once

#include "formats/paddle/lite/document.h"

// The "naive buffer" of Paddle-Lite before 2.7: every field of every record, in order, untagged.

namespace proa::core::paddle::lite {

Document ReadNaiveProgram(std::string_view stored);

/// Reads a list of parameters, which is `stored` in `file`.
void ReadNaiveParameters(const Bytes& file, std::string_view stored, Document& document);

/// Reads the file of a single parameter.
void ReadNaiveParameter(const Bytes& file, Document& document);

}  // namespace proa::core::paddle::lite
