#include "formats/onnx/converters.h"

namespace proa::core::onnx {

const ConverterTable<Site>& Converters() {
  static const ConverterTable<Site> kTable = {
      AttentionConverters(),  ControlConverters(),
      DetectionConverters(),  ElementwiseConverters(),
      FusedConverters(),      ImageConverters(),
      IndexingConverters(),   MicrosoftQuantizationConverters(),
      MovementConverters(),   NormalizationConverters(),
      ProductConverters(),    QuantizationConverters(),
      RecurrentConverters(),  ReductionConverters(),
      SamplingConverters(),   SequenceConverters(),
      SignalConverters(),     SourceConverters(),
      StatisticsConverters(), TransformerConverters(),
  };
  return kTable;
}

}  // namespace proa::core::onnx
