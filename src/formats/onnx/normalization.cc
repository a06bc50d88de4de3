#include "formats/onnx/converters.h"

namespace proa::core::onnx {

Family NormalizationConverters() { return {}; }

}  // namespace proa::core::onnx
