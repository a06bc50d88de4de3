#include "formats/paddle/converters.h"

namespace proa::core::paddle {

Family DetectionConverters() { return {}; }

Signatures DetectionSignatures() { return {}; }

}  // namespace proa::core::paddle
