#pragma once

#include <span>

#include "formats/converter_table.h"
#include "formats/idioms.h"
#include "formats/onnx/site.h"

namespace proa::core::onnx {

using Family = std::span<const Converter<Site>>;

Family AttentionConverters();
Family ControlConverters();
Family DetectionConverters();
Family ElementwiseConverters();
Family FusedConverters();
Family ImageConverters();
Family IndexingConverters();
Family MicrosoftQuantizationConverters();
Family MovementConverters();
Family NormalizationConverters();
Family ProductConverters();
Family QuantizationConverters();
Family RecurrentConverters();
Family ReductionConverters();
Family SamplingConverters();
Family SequenceConverters();
Family SignalConverters();
Family SourceConverters();
Family StatisticsConverters();
Family TransformerConverters();

/// Whether the operator accepts a sequence of tensors as that input.
bool TakesSequence(std::string_view type, size_t input);

/// Every converter.
const ConverterTable<Site>& Converters();

}  // namespace proa::core::onnx
