#include "formats/paddle/converters.h"

namespace proa::core::paddle {

Family RecurrentConverters() { return {}; }

}  // namespace proa::core::paddle
