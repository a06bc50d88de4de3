#pragma once

#include <span>

#include "formats/converter_table.h"
#include "formats/idioms.h"
#include "formats/onnx/site.h"

namespace proa::onnx {

using Family = std::span<const Converter<Site>>;

Family ElementwiseConverters();
Family ImageConverters();
Family MovementConverters();
Family ProductConverters();
Family ReductionConverters();
Family SourceConverters();

}  // namespace proa::onnx
