#include "formats/onnx/converters.h"

namespace proa::core::onnx {

Family SamplingConverters() { return {}; }

}  // namespace proa::core::onnx
