#include "formats/onnx/converters.h"

namespace proa::core::onnx {

Family IndexingConverters() { return {}; }

}  // namespace proa::core::onnx
