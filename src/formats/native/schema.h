#pragma once

#include <cstdint>
#include <string_view>

// The layout of a .proa file, which docs/proa-format.md describes. No number here may ever change.

namespace proa::core::native {

inline constexpr std::string_view kMagic = "\x89PROA\r\n\x1a";
inline constexpr uint64_t kVersion = 1;
/// Of each constant's elements, from the start of the file.
inline constexpr int64_t kElementAlignment = 64;

struct Header {
  char magic[kMagic.size()];
  uint64_t version;
  /// XXH3 of all that follows it.
  uint64_t checksum;
  uint64_t file_size;
  uint64_t graph_size;
};

uint64_t ChecksumOf(std::string_view file);

// The protobuf field numbers of each message.
// clang-format off
namespace graph { enum : uint8_t { kFormat = 1, kOperator, kParameters, kParameterBytes, kMetadata,
                                   kSymbol, kAtom, kConstraint, kInput, kConstant, kNode, kOutput }; }
namespace entry { enum : uint8_t { kKey = 1, kValue }; }
namespace symbol { enum : uint8_t { kName = 1, kDeclared, kIsSigned }; }
namespace atom { enum : uint8_t { kKind = 1, kA, kB }; }
namespace size { enum : uint8_t { kOffset = 1, kTerm }; }
namespace constraint { enum : uint8_t { kKind = 1, kActual, kWanted, kSubject, kOrigin, kRegion }; }
namespace tensor { enum : uint8_t { kName = 1, kPart, kDType, kSize, kValue, kDroppedIfOne }; }
namespace node { enum : uint8_t { kOperator = 1, kOrigin, kOperands, kAttribute }; }
namespace attribute { enum : uint8_t { kName = 1, kSize, kFloat, kText }; }
// clang-format on

}  // namespace proa::core::native
