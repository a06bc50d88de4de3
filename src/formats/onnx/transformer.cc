#include "formats/onnx/converters.h"

namespace proa::core::onnx {

Family TransformerConverters() { return {}; }

}  // namespace proa::core::onnx
