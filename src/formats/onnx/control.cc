#include "formats/onnx/converters.h"

namespace proa::core::onnx {

Family ControlConverters() { return {}; }

}  // namespace proa::core::onnx
