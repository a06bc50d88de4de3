#include "formats/onnx/converters.h"

namespace proa::core::onnx {

Family SignalConverters() { return {}; }

}  // namespace proa::core::onnx
