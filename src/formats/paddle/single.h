#pragma once

#include <map>
#include <span>
#include <string>

#include "formats/attributes.h"
#include "ops/builder.h"

namespace proa::core::paddle {

/// A tensor and the ends of its LoD, if it has one.
struct Operand {
  Value value;
  Values lod = {};
  /// As in Levels.
  Values image_sides = {};
};

/// One operator, outside of any program.
struct Single {
  std::string type;
  std::map<std::string, std::vector<Operand>> inputs;
  std::map<std::string, Attributes::Content> attributes;
  /// The slots to return. One that is listed several times has that many variables.
  std::vector<std::string> outputs;
  bool built_in_only = false;
};

std::vector<Operand> ConvertSingle(const Single& single, GraphBuilder& b);

}  // namespace proa::core::paddle
