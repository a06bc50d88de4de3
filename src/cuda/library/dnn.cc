#include "cuda/library/dnn.h"

#include <cudnn.h>

#include <span>

namespace proa::core::cuda {
namespace {

struct Functions {
  void* library;
  PROA_IMPORT(cudnnBackendCreateDescriptor);
  PROA_IMPORT(cudnnBackendDestroyDescriptor);
  PROA_IMPORT(cudnnBackendExecute);
  PROA_IMPORT(cudnnBackendFinalize);
  PROA_IMPORT(cudnnBackendGetAttribute);
  PROA_IMPORT(cudnnBackendSetAttribute);
  PROA_IMPORT(cudnnCreate);
  PROA_IMPORT(cudnnDestroy);
  PROA_IMPORT(cudnnGetErrorString);
  PROA_IMPORT(cudnnSetStream);
};

const Functions* Library() {
  static const auto* const functions =
      OpenLibrary<Functions>("libcudnn.so." + std::to_string(CUDNN_MAJOR));
  return functions;
}

void Check(cudnnStatus_t status) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  throw std::runtime_error(std::string("cuDNN: ") + Library()->cudnnGetErrorString(status));
}

class Descriptor {
 public:
  using Name = cudnnBackendAttributeName_t;
  using Type = cudnnBackendAttributeType_t;

  explicit Descriptor(cudnnBackendDescriptorType_t type) {
    void* handle = nullptr;
    Check(Library()->cudnnBackendCreateDescriptor(type, &handle));
    owner_ = {handle, Library()->cudnnBackendDestroyDescriptor};
  }

  void* get() const { return owner_.get(); }
  const std::shared_ptr<void>& owner() const { return owner_; }

  template <class T>
  Descriptor& Set(Name name, Type type, std::initializer_list<T> values) {
    Check(Library()->cudnnBackendSetAttribute(get(), name, type, std::ssize(values),
                                              static_cast<const void*>(values.begin())));
    return *this;
  }
  Descriptor& Set(Name name, std::initializer_list<int64_t> values) {
    return Set(name, CUDNN_TYPE_INT64, values);
  }
  Descriptor& SetPair(Name name, const int64_t (&pair)[2]) { return Set(name, {pair[0], pair[1]}); }
  Descriptor& Set(Name name, const Descriptor& other) {
    return Set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, {other.get()});
  }

  /// Returns how many items there were, up to the room for them.
  template <class T>
  size_t Get(Name name, Type type, std::span<T> items) const {
    int64_t count = 0;
    Check(Library()->cudnnBackendGetAttribute(get(), name, type, std::ssize(items), &count,
                                              static_cast<void*>(items.data())));
    return std::min<size_t>(count, items.size());
  }

  bool TryToFinalize() const {
    return Library()->cudnnBackendFinalize(get()) == CUDNN_STATUS_SUCCESS;
  }
  Descriptor Finalized() const {
    Check(Library()->cudnnBackendFinalize(get()));
    return *this;
  }

 private:
  std::shared_ptr<void> owner_;
};

enum TensorId : int64_t { kX = 1, kWeights, kY };

/// cuDNN lists the axes as NCHW, whatever their order in memory.
Descriptor ChannelsLast(TensorId id, int64_t n, int64_t h, int64_t w, int64_t c) {
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .Set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, {CUDNN_DATA_FLOAT})
      .Set(CUDNN_ATTR_TENSOR_DIMENSIONS, {n, c, h, w})
      .Set(CUDNN_ATTR_TENSOR_STRIDES, {h * w * c, 1, w * c, c})
      .Set(CUDNN_ATTR_TENSOR_UNIQUE_ID, {int64_t{id}})
      .Set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {int64_t{16}})
      .Finalized();
}

bool IsAcceptable(const Descriptor& configuration, bool tf32) {
  const Descriptor engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  void* handle = engine.get();
  configuration.Get(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                    std::span(&handle, 1));
  std::vector<cudnnBackendNumericalNote_t> notes(CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
  notes.resize(
      engine.Get(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, std::span(notes)));
  std::vector<cudnnBackendBehaviorNote_t> habits(CUDNN_BEHAVIOR_NOTE_TYPE_COUNT);
  habits.resize(
      engine.Get(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE, std::span(habits)));
  // On float32 tensors, the tensor cores mean TF32.
  return std::ranges::count(habits, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) == 0 &&
         std::ranges::all_of(notes, [&](cudnnBackendNumericalNote_t note) {
           return note == CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP ||
                  (tf32 && note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE);
         });
}

}  // namespace

Dnn::Plan Dnn::MakePlan(const ProaCudaConvolution::Geometry& geometry) const {
  const auto& in = geometry.x_shape;
  const auto& out = geometry.y_shape;
  const Descriptor x = ChannelsLast(kX, in[0], in[1], in[2], in[3]);
  const Descriptor y = ChannelsLast(kY, out[0], out[1], out[2], out[3]);
  const Descriptor weights =
      ChannelsLast(kWeights, out[3], geometry.window[0], geometry.window[1], in[3]);
  const Descriptor window =
      Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
          .Set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, {CUDNN_DATA_FLOAT})
          .Set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE,
               {CUDNN_CROSS_CORRELATION})
          .Set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, {int64_t{2}})
          .SetPair(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, geometry.pad_before)
          .SetPair(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, geometry.pad_after)
          .SetPair(CUDNN_ATTR_CONVOLUTION_DILATIONS, geometry.dilations)
          .SetPair(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, geometry.strides)
          .Finalized();
  const Descriptor operation =
      Descriptor(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR)
          .Set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, x)
          .Set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, weights)
          .Set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, y)
          .Set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, window)
          .Set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_TYPE_FLOAT, {1.0F})
          .Set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, CUDNN_TYPE_FLOAT, {0.0F})
          .Finalized();
  // Recent headers deprecate the handle attributes, which older libraries need.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  constexpr auto kGraphHandle = CUDNN_ATTR_OPERATIONGRAPH_HANDLE;
  constexpr auto kPlanHandle = CUDNN_ATTR_EXECUTION_PLAN_HANDLE;
#pragma GCC diagnostic pop
  const Descriptor graph = Descriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
                               .Set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation)
                               .Set(kGraphHandle, CUDNN_TYPE_HANDLE, {handle_.get()})
                               .Finalized();
  Descriptor heuristic(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristic.Set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
      .Set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, {CUDNN_HEUR_MODE_A});
  if (!heuristic.TryToFinalize()) return {};

  constexpr size_t kMostEngines = 64;
  std::vector<Descriptor> ranking;
  std::vector<void*> handles;
  while (ranking.size() < kMostEngines)
    handles.push_back(ranking.emplace_back(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).get());
  const size_t count = heuristic.Get(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                                     std::span(handles));
  for (const Descriptor& configuration : std::span(ranking).first(count)) {
    if (!IsAcceptable(configuration, geometry.tf32 != 0)) continue;
    Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    plan.Set(kPlanHandle, CUDNN_TYPE_HANDLE, {handle_.get()})
        .Set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration);
    if (!plan.TryToFinalize()) continue;
    int64_t workspace = 0;
    plan.Get(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, std::span(&workspace, 1));
    if (workspace > int64_t{kWorkspaceBytes}) continue;
    return {x.owner(),         y.owner(),     weights.owner(),       window.owner(),
            operation.owner(), graph.owner(), configuration.owner(), plan.owner()};
  }
  return {};
}

bool Dnn::Convolve(const ProaCudaConvolution& convolution, void* workspace, cudaStream_t stream) {
  if (Library() == nullptr) return false;
  if (!handle_) {
    cudnnHandle_t handle = nullptr;
    Check(Library()->cudnnCreate(&handle));
    handle_ = {handle, Library()->cudnnDestroy};
  }
  Check(Library()->cudnnSetStream(handle_.get(), stream));
  const Plan& plan =
      plans_.Get(convolution.geometry, [&] { return MakePlan(convolution.geometry); });
  if (plan.empty()) return false;
  const Descriptor operands =
      Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
          .Set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, {int64_t{kX}, int64_t{kWeights}, int64_t{kY}})
          .Set<const void*>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
                            {convolution.x, convolution.weights, convolution.y})
          .Set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, {workspace})
          .Finalized();
  Check(Library()->cudnnBackendExecute(handle_.get(), plan.back().get(), operands.get()));
  return true;
}

}  // namespace proa::core::cuda
