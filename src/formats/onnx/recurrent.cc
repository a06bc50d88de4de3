#include "formats/onnx/converters.h"

namespace proa::core::onnx {

Family RecurrentConverters() { return {}; }

}  // namespace proa::core::onnx
