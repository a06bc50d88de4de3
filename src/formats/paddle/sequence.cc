#include "formats/paddle/converters.h"

namespace proa::core::paddle {

Family SequenceConverters() { return {}; }

}  // namespace proa::core::paddle
