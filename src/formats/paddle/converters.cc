#include "formats/paddle/converters.h"

namespace proa::core::paddle {

const ConverterTable<Site>& Converters() {
  static const ConverterTable<Site> kTable = {
      ActivationConverters(), BroadcastingConverters(), ControlConverters(),
      DetectionConverters(),  DiagonalConverters(),     ElementwiseConverters(),
      ImageConverters(),      IndexingConverters(),     LiteConverters(),
      LogicConverters(),      MovementConverters(),     OrderingConverters(),
      ProductConverters(),    QuantizationConverters(), RandomConverters(),
      RecurrentConverters(),  ReductionConverters(),    SamplingConverters(),
      SearchConverters(),     SequenceConverters(),     SliceConverters(),
      SourceConverters(),     TransformerConverters(),
  };
  return kTable;
}

}  // namespace proa::core::paddle
