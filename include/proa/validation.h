#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "proa/attributes.h"
#include "proa/engine.h"

// Checks an optimized network on its tuned kernels against the reference: the same network as it
// was converted, on the operators' portable implementations.

namespace proa {

struct ValidationOptions {
  Options engine = {};
  /// The largest relative L2 error that a float tensor may have. All else must match exactly. By
  /// default it is 1e-4, or 1e-2 in int16.
  std::optional<double> tolerance = {};
  /// For the data that is generated.
  uint64_t seed = 0;
};

struct Validation {
  struct Output {
    std::string name;
    /// The relative L2 error, or the share of integers that differ. It is infinite for another
    /// dtype, shape or LoD, and for a NaN or an infinity that only one side has.
    double error;
  };

  bool passed = true;
  std::vector<Output> outputs = {};
  /// If it failed: the first node of the source model that differs, where one does, and its error.
  std::string node = {};
  double node_error = 0;
  /// What is at fault, such as "kernel 'softmax'", "the converter of 'prelu'" or "the optimizer".
  std::string culprit = {};
  /// All of that in a sentence.
  std::string message = {};
  /// In int16, each layer that it rounds, with the worst output's error when it rounds only that
  /// one. The largest come first.
  std::vector<Output> layers = {};

  explicit operator bool() const { return passed; }
};

/// Validates a whole model. Inputs that are not given are generated, with a size of 2 for a batch
/// and 64 for any other that varies. If outputs are `expected`, they take the reference's place.
PROA_API Validation Validate(const std::filesystem::path& model, const Tensors& inputs = {},
                             const Tensors& expected = {}, const ValidationOptions& options = {});

/// One operator, as a Paddle program describes it: the variables in each slot, by name.
struct PaddleOp {
  std::string type;
  std::map<std::string, std::vector<std::string>> inputs;
  std::map<std::string, std::vector<std::string>> outputs;
  Attributes attributes = {};
};

/// How a tensor's elements are generated: evenly from [low, high).
struct RandomData {
  DType dtype = DType::kFloat32;
  double low = -1;
  double high = 1;
  int lod_level = 0;
};

/// Validates the converter of one Paddle operator, and the kernels that it comes to run on.
///
/// A converter is checked against an oracle, if one is set, or else against the built-in converter
/// whose place it has taken.
class PROA_API OpValidator {
 public:
  /// Computes the declared outputs from the inputs and parameters, in some other way than proa
  /// does.
  using Oracle = std::function<Tensors(const Tensors& operands)>;

  /// The largest batch is `options.engine.max_batch`.
  explicit OpValidator(PaddleOp op, ValidationOptions options = {});

  /// The size named "batch" is that of each validation, and other names get small random sizes. A
  /// ragged input has a batch of sequences, the same as others whose first size has its name.
  OpValidator& Input(const std::string& name, std::vector<Size> shape, RandomData data = {});
  /// An input with just these elements and this LoD.
  OpValidator& Input(const std::string& name, const Tensor& value);
  OpValidator& Parameter(const std::string& name, const Shape& shape, RandomData data = {});
  OpValidator& Parameter(const std::string& name, const Tensor& value);
  OpValidator& Output(const std::string& name);
  OpValidator& SetOracle(Oracle oracle);

  /// Throws LimitError for a batch above the largest.
  Validation Validate(int64_t batch = 1) const;

  struct Operand {
    TensorInfo info;
    RandomData data;
    std::optional<Tensor> value;
    bool is_parameter;
  };

 private:
  OpValidator& Declare(Operand operand);

  PaddleOp op_;
  ValidationOptions options_;
  std::vector<Operand> operands_;
  std::vector<std::string> outputs_;
  Oracle oracle_;
};

}  // namespace proa
