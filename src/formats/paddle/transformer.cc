#include "formats/paddle/converters.h"

namespace proa::core::paddle {

Family TransformerConverters() { return {}; }

}  // namespace proa::core::paddle
