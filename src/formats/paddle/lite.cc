#include "formats/paddle/converters.h"

namespace proa::core::paddle {

Family LiteConverters() { return {}; }

}  // namespace proa::core::paddle
