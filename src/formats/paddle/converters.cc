#include "formats/paddle/converters.h"

namespace proa::core::paddle {

const ConverterTable<Site>& Converters() {
  static const ConverterTable<Site> kTable = {
      ControlConverters(),     DetectionConverters(), ElementwiseConverters(),
      ImageConverters(),       IndexingConverters(),  LiteConverters(),
      MovementConverters(),    ProductConverters(),   QuantizationConverters(),
      RecurrentConverters(),   ReductionConverters(), SamplingConverters(),
      SearchConverters(),      SequenceConverters(),  SourceConverters(),
      TransformerConverters(),
  };
  return kTable;
}

}  // namespace proa::core::paddle
