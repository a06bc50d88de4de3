#include "formats/onnx/converters.h"

namespace proa::core::onnx {

Family DetectionConverters() { return {}; }

}  // namespace proa::core::onnx
