#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "proa/export.h"
#include "proa/tensor.h"

namespace proa {

/// How an image's bytes become a model's input: (pixel * scale - mean) / deviation.
struct Pixels {
  float scale = 1;
  /// One number, or one for each channel in the model's order.
  std::vector<float> mean = {0};
  std::vector<float> deviation = {1};
  /// Whether the image has its channels the other way round, as RGB for a BGR model.
  bool reverse_channels = false;
};

struct Options {
  /// Threads per run, the caller's included. 0 means the physical cores that the process may use.
  int threads = 0;
  /// "fp32", or "int16" on the CPU, or "tf32" or "fp16" on a GPU.
  std::string precision = "fp32";
  /// "cpu", "cuda" or "cuda:N".
  std::string device = "cpu";
  /// One of InstructionSets(). Empty means the best one.
  std::string instruction_set = {};
  /// A run past either limit throws LimitError, and 0 sets none. The batch is the number of
  /// sequences in a ragged input, and else the first size of an input, where that varies.
  int64_t max_batch = 0;
  /// The bytes that one run may use besides its weights, inputs and outputs.
  int64_t max_workspace = 0;

  // In these two, the empty name stands for a sole input or output. A saved engine keeps them.
  /// The inputs to take as uint8 images [batch, height, width, channels].
  std::map<std::string, Pixels> images = {};
  /// The outputs to reduce along an axis. In place of each, "NAME.index" has the int64 position of
  /// the largest element, and "NAME.max" that element. The metadata's "NAME.index.classes" has the
  /// size of that axis, if it is fixed.
  std::map<std::string, int64_t> argmax = {};

  /// The layers that stay in FP32 though the precision is "int16". Each is a stage's name, or the
  /// part of that in quotes.
  std::vector<std::string> keep_fp32 = {};
};

/// A fixed size, or the name or formula of one that varies.
using Size = std::variant<int64_t, std::string>;

struct TensorInfo {
  std::string name;
  DType dtype = DType::kFloat32;
  std::vector<Size> shape;
  int lod_level = 0;
  /// Whether it is a sparse matrix.
  bool sparse = false;
};

/// An input or an output. They are numbered together, the inputs first.
struct Binding : TensorInfo {
  enum class Direction : uint8_t { kInput, kOutput };

  size_t index = 0;
  Direction direction = Direction::kInput;
};

struct NamedShape {
  std::string name;
  Shape shape;
  /// For a ragged tensor, the number of sequences on each level.
  std::vector<int64_t> sequences = {};
};

/// The caller's memory for an output. It may be larger than a run needs.
struct OutputBuffer {
  template <class T>
  OutputBuffer(std::string_view output, T* first, size_t elements)
      : OutputBuffer(output, first, DTypeOf<T>(), elements) {}
  OutputBuffer(std::string_view output, void* first, DType type, size_t elements)
      : name(output), data(first), dtype(type), capacity(elements) {}

  /// The same buffer, for an address in a GPU's memory.
  OutputBuffer OnDevice(int gpu) const {
    OutputBuffer result = *this;
    result.device = gpu;
    return result;
  }

  std::string_view name;
  void* data;
  DType dtype;
  size_t capacity;
  int device = kHost;
};

struct RunOptions {
  /// A cudaStream_t for a GPU's work. The run then waits only for the outputs that go to the host.
  /// Without one it waits for all, and device memory is used in order with the default stream.
  std::optional<void*> stream = {};
};

/// What the model's files hold.
struct ModelInfo {
  /// "paddle" (ProgramDesc), "pir", "lite", "onnx", or "builder" for a network made in code. A
  /// saved engine reports its source model.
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
  /// "cpu" or "cuda". A copy between the two is the latter's.
  std::string device = "cpu";
};

struct StageProfile {
  /// The stage, with the shape that it had in this run.
  StageInfo stage;
  double seconds = 0;
  /// Two per multiply-add of a convolution or product; 0 for other stages.
  double flops = 0;
  /// The size of the stage's inputs, weights and outputs.
  double bytes = 0;
  /// How many threads could work on it at once: the tasks of its largest loop.
  int64_t tasks = 1;
};

/// A model compiled for all input shapes. It is immutable: copies share it, and any number of
/// threads may run it at once.
class PROA_API Engine {
 public:
  class Impl;
  explicit Engine(std::shared_ptr<const Impl> impl);

  const std::vector<TensorInfo>& inputs() const;
  const std::vector<TensorInfo>& outputs() const;
  std::vector<Binding> bindings() const;
  const std::map<std::string, std::string>& metadata() const;
  const ModelInfo& model() const;
  /// The options in force, with the defaults resolved.
  const Options& options() const;
  std::vector<StageInfo> Stages() const;

  /// The shapes that a run on inputs of these shapes gives. A size that depends on data is -1.
  std::vector<NamedShape> OutputShapes(const std::vector<NamedShape>& inputs) const;

  /// Returns the outputs in the model's order. Row-major inputs of the model's dtype are read in
  /// place. Another float type is converted, as is another integer type if every value fits.
  ///
  /// An output that has a buffer is computed straight into it, and its tensor points there. No
  /// buffer may overlap an input or another buffer. If an input is in a GPU's memory, then so are
  /// the other outputs, unless they are ragged.
  Tensors Run(std::span<const NamedView> inputs, std::span<const OutputBuffer> buffers = {},
              const RunOptions& options = {}) const;
  Tensors Run(std::initializer_list<NamedView> inputs,
              std::initializer_list<OutputBuffer> buffers = {},
              const RunOptions& options = {}) const {
    return Run(std::span(inputs.begin(), inputs.size()), std::span(buffers.begin(), buffers.size()),
               options);
  }
  /// The same, with the inputs in the model's order.
  Tensors RunInOrder(const Arguments& inputs, std::span<const OutputBuffer> buffers = {},
                     const RunOptions& options = {}) const;

  /// Runs requests of any shapes, with no padding, and shares them out among the threads. Each
  /// gives the same bits as its own Run. If some fail, this throws the error of the first of those.
  std::vector<Tensors> RunMany(std::span<const std::vector<NamedView>> requests) const;

  /// Runs once, and times each stage.
  std::vector<StageProfile> Profile(std::span<const NamedView> inputs) const;

  /// Writes the optimized graph and its weights as a `.proa` file, which Load reads on any machine.
  /// An existing file is replaced atomically.
  void Save(const std::filesystem::path& path) const;
  /// The contents of that file, for LoadFromMemory.
  std::vector<std::byte> SaveToMemory() const;

 private:
  std::shared_ptr<const Impl> impl_;
};

/// Loads a model from its folder or from any one of its files. The content tells the format.
PROA_API Engine Load(const std::filesystem::path& path, const Options& options = {});

/// Loads a model from memory, which is not needed afterwards. `params` holds a Paddle model's
/// weights, and is empty for any other.
PROA_API Engine LoadFromMemory(std::span<const std::byte> model, std::span<const std::byte> params,
                               const Options& options = {});

}  // namespace proa
