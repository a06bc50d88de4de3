#pragma once

#include <span>

#include "formats/converter_table.h"
#include "formats/idioms.h"
#include "formats/paddle/pir_signatures.h"
#include "formats/paddle/site.h"

namespace proa::core::paddle {

using Family = std::span<const Converter<Site>>;

Family ActivationConverters();
Family AnchorConverters();
Family BroadcastingConverters();
Family ControlConverters();
Family DetectionConverters();
Family DiagonalConverters();
Family ElementwiseConverters();
Family FusedConverters();
Family ImageConverters();
Family IndexingConverters();
Family LogicConverters();
Family MovementConverters();
Family NormalizationConverters();
Family OrderingConverters();
Family PixelConverters();
Family PoolingConverters();
Family ProductConverters();
Family ProposalConverters();
Family QuantizationConverters();
Family RandomConverters();
Family RecurrentConverters();
Family ReductionConverters();
Family SamplingConverters();
Family SearchConverters();
Family SequenceConverters();
Family SliceConverters();
Family SourceConverters();
Family TransformerConverters();

/// Every converter.
const ConverterTable<Site>& Converters();

}  // namespace proa::core::paddle
