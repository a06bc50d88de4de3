#pragma once

#include <span>

#include "formats/converter_table.h"
#include "formats/idioms.h"
#include "formats/paddle/site.h"

namespace proa::paddle {

using Family = std::span<const Converter<Site>>;

Family ElementwiseConverters();
Family ImageConverters();
Family MovementConverters();
Family ProductConverters();
Family ReductionConverters();
Family SourceConverters();

}  // namespace proa::paddle
