#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "formats/cursor.h"
#include "formats/paddle/program.h"

// What a Paddle-Lite model holds, in whichever of its encodings. Variables go by their names.

namespace proa::core::paddle::lite {

template <class T>
using ByName = std::map<std::string, T, std::less<>>;

/// No slot is empty.
using Slots = ByName<std::vector<std::string>>;

struct OpDesc {
  std::string type;
  Slots inputs = {};
  Slots outputs = {};
  /// A block is its position in Document::blocks.
  ByName<Attributes::Content> attributes = {};
};

struct BlockDesc {
  /// A name may be declared more than once, and with no type or shape.
  std::vector<Variable> variables;
  /// The tensors among them that are stored.
  std::vector<std::string> persistent;
  std::vector<OpDesc> ops;
};

struct Document {
  /// There is at least the main one.
  std::vector<BlockDesc> blocks;
  ByName<Tensor> parameters;
};

/// Reads a .nb file. A `__model__.nb` has no header, and leaves the parameters to other files.
Document ReadDocument(const Bytes& file);

/// The kinds of attribute, as both encodings number them.
enum class AttributeType : int32_t {
  kInt,
  kFloat,
  kString,
  kInts,
  kFloats,
  kStrings,
  kBool,
  kBools,
  kBlock,
  kLong,
  kBlocks,
  kLongs,
  kDoubles,
  kDouble = 15,
};

/// A run of numbers, as the int64_t or double that attributes and shapes hold.
template <class T>
auto Widened(std::string_view stored) {
  std::vector<std::conditional_t<std::is_integral_v<T>, int64_t, double>> values;
  for (Cursor cursor(stored); cursor.remaining() > 0;) values.push_back(cursor.Take<T>());
  return values;
}

/// Adds a parameter whose elements start `stored`, a part of `file`.
void AddParameter(Document& document, std::string_view name, std::optional<DType> dtype,
                  Shape shape, const Bytes& file, std::string_view stored);

}  // namespace proa::core::paddle::lite
