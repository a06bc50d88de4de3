#pragma once

#include <span>

#include "formats/converter_table.h"
#include "formats/idioms.h"
#include "formats/onnx/site.h"

namespace proa::core::onnx {

using Family = std::span<const Converter<Site>>;

Family ControlConverters();
Family DetectionConverters();
Family ElementwiseConverters();
Family ImageConverters();
Family IndexingConverters();
Family MovementConverters();
Family NormalizationConverters();
Family ProductConverters();
Family QuantizationConverters();
Family RecurrentConverters();
Family ReductionConverters();
Family SamplingConverters();
Family SignalConverters();
Family SourceConverters();
Family TransformerConverters();

/// Every converter.
const ConverterTable<Site>& Converters();

}  // namespace proa::core::onnx
