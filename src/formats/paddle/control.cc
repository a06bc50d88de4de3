#include "formats/paddle/converters.h"

namespace proa::core::paddle {

Family ControlConverters() { return {}; }

Signatures ControlSignatures() { return {}; }

}  // namespace proa::core::paddle
