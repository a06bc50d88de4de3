#include "formats/paddle/converters.h"

namespace proa::core::paddle {

Family SearchConverters() { return {}; }

}  // namespace proa::core::paddle
