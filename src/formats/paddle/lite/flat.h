#pragma once

#include "formats/paddle/lite/document.h"

// The FlatBuffers of Paddle-Lite 2.7 and later.

namespace proa::core::paddle::lite {

Document ReadFlatProgram(std::string_view stored);

/// Reads one FlatBuffer that holds all the parameters.
void ReadFlatParameters(std::string_view stored, Document& document);

/// Reads a header, and then a FlatBuffer for each parameter.
void ReadStreamedParameters(std::string_view stored, Document& document);

}  // namespace proa::core::paddle::lite
