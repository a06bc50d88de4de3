#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <string_view>

namespace proa::fuzz {

/// A number near `old`, or at the edge of some type's range.
int64_t MutatedNumber(int64_t old, std::mt19937& random);

/// libFuzzer's own mutation, which may add a few bytes.
std::string MutatedBytes(std::string_view bytes);

/// Changes, drops or repeats one field at any depth, and mends the lengths around it. Mutating the
/// bytes would mostly break those, and never get past the parser. It needs no schema.
std::string MutatedMessage(std::string_view message, std::mt19937& random);

/// Changes one number of a JSON text, or swaps a word for another of the same text.
std::string MutatedJson(std::string_view text, std::mt19937& random);

}  // namespace proa::fuzz
