#include "formats/paddle/converters.h"

namespace proa::core::paddle {

Family QuantizationConverters() { return {}; }

Signatures QuantizationSignatures() { return {}; }

}  // namespace proa::core::paddle
