#include "ops/beams.h"

#include "base/check.h"

namespace proa::core {

TensorType BeamHistory::Infer(const Operands& in) const {
  Require(in[0].dtype() == DType::kInt64 && in[0].rank() == 3,
          "the parents must be int64 with 3 axes, got {}", in[0].type());
  return in[0].type();
}

void BeamHistory::Reference(const Call& call) const {
  const View parents = call.inputs[0];
  const int64_t beams = parents.columns();
  for (int64_t item = 0; item < parents.shape[1]; ++item) {
    for (int64_t last = 0; last < beams; ++last) {
      int64_t beam = last;
      for (int64_t step = parents.shape[0] - 1; step >= 0; --step) {
        Require<InputError>(beam >= 0 && beam < beams, "parent {} is not one of the {} beams", beam,
                            beams);
        call.outputs[0].at<int64_t>(step, item, last) = beam;
        beam = parents.at<int64_t>(step, item, beam);
      }
    }
  }
}

}  // namespace proa::core
