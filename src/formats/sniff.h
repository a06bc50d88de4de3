#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace proa::core {

enum class Content : uint8_t {
  kOnnx,
  kProgramDesc,
  kPir,
  kProa,
  kPaddleLite,
  kPaddleLiteProgram,  ///< The oldest layout, whose weights are in other files.
  kPaddleWeights,
  // What users have in place of a model.
  kPickle,
  kLfsPointer,
  kWebPage,
  kArchive,
  kOtherJson,
  kUtf16,
  kEmpty,
  kUnknown,
};

/// How much of a file Sniff looks at.
inline constexpr size_t kSniffedBytes = 1024;

/// Tells what a file is from its start.
Content Sniff(std::string_view file);

inline bool IsModel(Content content) { return content < Content::kPaddleWeights; }

inline bool IsPaddleLite(Content content) {
  return content == Content::kPaddleLite || content == Content::kPaddleLiteProgram;
}

/// Throws an error that says what the file is instead of `wanted`, and what to do about it.
[[noreturn]] void Refuse(Content content, std::string_view wanted);

}  // namespace proa::core
