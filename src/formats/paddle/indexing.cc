#include "formats/paddle/converters.h"

namespace proa::core::paddle {

Family IndexingConverters() { return {}; }

}  // namespace proa::core::paddle
