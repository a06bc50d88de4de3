#include "formats/onnx/converters.h"

namespace proa::core::onnx {

Family QuantizationConverters() { return {}; }

}  // namespace proa::core::onnx
