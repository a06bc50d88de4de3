#include "formats/paddle/converters.h"

namespace proa::core::paddle {

Family SamplingConverters() { return {}; }

Signatures SamplingSignatures() { return {}; }

}  // namespace proa::core::paddle
