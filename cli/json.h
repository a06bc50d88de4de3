#pragma once

#include <nlohmann/json.hpp>
#include <span>

#include "proa/engine.h"

namespace proa::cli {

using Json = nlohmann::ordered_json;

/// A fixed size is a number, and one that varies is a string.
Json ToJson(std::span<const Size> shape);
Json ToJson(const StageInfo& stage);
Json ToJson(const Options& options);

/// Prints ASCII alone, and replaces invalid UTF-8, so any name is safe for parsers and terminals.
std::string TextOf(const Json& json, int indent);
void PrintJson(const Json& json);

}  // namespace proa::cli
