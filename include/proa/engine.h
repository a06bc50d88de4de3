#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "proa/export.h"
#include "proa/tensor.h"

namespace proa {

struct Options {
  /// Threads per run, the caller's included. 0 means the physical cores that the process may use.
  int threads = 0;
  std::string precision = "fp32";
  std::string device = "cpu";
  /// One of InstructionSets(). Empty means the best one.
  std::string instruction_set = {};
};

/// A fixed size, or the name or formula of one that varies.
using Size = std::variant<int64_t, std::string>;

struct TensorInfo {
  std::string name;
  DType dtype = DType::kFloat32;
  std::vector<Size> shape;
  int lod_level = 0;
};

/// What the model's files hold.
struct ModelInfo {
  /// "paddle" (ProgramDesc), "pir" or "onnx".
  std::string format;
  /// How often each operator occurs, under the format's own names.
  std::map<std::string, int64_t> operators;
  int64_t parameters = 0;
  int64_t parameter_bytes = 0;
};

/// One kernel call of the compiled plan.
struct StageInfo {
  /// The node of the source model where the stage starts.
  std::string name;
  std::string kernel;
  /// The operator, with all that was fused into it.
  std::string operation;
  /// The shape of the first output.
  std::vector<Size> shape;
  /// Whether it is in one pipeline with the next stage. Where it pays, a pipeline's stages run
  /// tile by tile within the cache, and their results never exist whole.
  bool pipelined = false;
};

struct StageProfile {
  /// The stage, with the shape that it had in this run.
  StageInfo stage;
  double seconds = 0;
  /// Two per multiply-add of a convolution or product; 0 for other stages.
  double flops = 0;
  /// The size of the stage's inputs, weights and outputs.
  double bytes = 0;
};

/// A model compiled for all input shapes. It is immutable: copies share it, and any number of
/// threads may run it at once.
class PROA_API Engine {
 public:
  class Impl;
  explicit Engine(std::shared_ptr<const Impl> impl);

  const std::vector<TensorInfo>& inputs() const;
  const std::vector<TensorInfo>& outputs() const;
  const std::map<std::string, std::string>& metadata() const;
  const ModelInfo& model() const;
  /// The options in force, with the defaults resolved.
  const Options& options() const;
  std::vector<StageInfo> Stages() const;

  /// Returns the outputs in the model's order. Row-major inputs of the model's dtype are read in
  /// place. Another float type is converted, as is another integer type if every value fits.
  Tensors Run(std::span<const NamedView> inputs) const;
  Tensors Run(std::initializer_list<NamedView> inputs) const {
    return Run(std::span(inputs.begin(), inputs.size()));
  }

  /// Runs once, and times each stage.
  std::vector<StageProfile> Profile(std::span<const NamedView> inputs) const;

 private:
  std::shared_ptr<const Impl> impl_;
};

/// Loads a model from its folder or from any one of its files. The content tells the format.
PROA_API Engine Load(const std::filesystem::path& path, const Options& options = {});

/// Loads a model from memory, which is not needed afterwards. `params` holds a Paddle model's
/// weights, and is empty for ONNX.
PROA_API Engine LoadFromMemory(std::span<const std::byte> model, std::span<const std::byte> params,
                               const Options& options = {});

}  // namespace proa
