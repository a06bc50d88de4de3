#include "formats/paddle/converters.h"

namespace proa::core::paddle {

const ConverterTable<Site>& Converters() {
  static const ConverterTable<Site> kTable = {
      ActivationConverters(),    AnchorConverters(),    BroadcastingConverters(),
      ControlConverters(),       DetectionConverters(), DiagonalConverters(),
      ElementwiseConverters(),   FusedConverters(),     ImageConverters(),
      IndexingConverters(),      LogicConverters(),     MovementConverters(),
      NormalizationConverters(), OrderingConverters(),  PixelConverters(),
      PoolingConverters(),       ProductConverters(),   ProposalConverters(),
      QuantizationConverters(),  RandomConverters(),    RecurrentConverters(),
      ReductionConverters(),     SamplingConverters(),  SearchConverters(),
      SequenceConverters(),      SliceConverters(),     SourceConverters(),
      TransformerConverters(),
  };
  return kTable;
}

}  // namespace proa::core::paddle
