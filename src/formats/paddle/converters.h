#pragma once

#include <span>

#include "formats/converter_table.h"
#include "formats/idioms.h"
#include "formats/paddle/pir_signatures.h"
#include "formats/paddle/site.h"

namespace proa::core::paddle {

using Family = std::span<const Converter<Site>>;

Family ControlConverters();
Family DetectionConverters();
Family ElementwiseConverters();
Family ImageConverters();
Family IndexingConverters();
Family LiteConverters();
Family MovementConverters();
Family ProductConverters();
Family QuantizationConverters();
Family RecurrentConverters();
Family ReductionConverters();
Family SamplingConverters();
Family SearchConverters();
Family SequenceConverters();
Family SourceConverters();
Family TransformerConverters();

/// Every converter.
const ConverterTable<Site>& Converters();

}  // namespace proa::core::paddle
