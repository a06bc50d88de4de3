#include "proa/c_api.h"

#include <algorithm>
#include <deque>
#include <memory>
#include <new>
#include <optional>
#include <utility>

#include "base/arithmetic.h"
#include "base/check.h"
#include "base/processor.h"
#include "proa/cancel.h"
#include "proa/engine.h"
#include "proa/limits.h"

static_assert(PROA_FLOAT32 == static_cast<int>(proa::DType::kFloat32) &&
              PROA_INT8 == static_cast<int>(proa::DType::kInt8) &&
              PROA_BOOL == static_cast<int>(proa::DType::kBool));

struct ProaError {
  ProaErrorKind kind;
  std::string message;
};

// The C structures of these two point into their other members, so neither may be copied.
struct ProaEngine {
  explicit ProaEngine(proa::Engine loaded) : engine(std::move(loaded)) {
    for (const proa::TensorInfo& info : engine.inputs()) inputs.push_back(Describe(info));
    for (const proa::TensorInfo& info : engine.outputs()) outputs.push_back(Describe(info));
    for (const auto& [key, value] : engine.metadata())
      metadata.push_back({key.c_str(), value.c_str()});
  }
  ProaEngine(const ProaEngine&) = delete;
  ProaEngine& operator=(const ProaEngine&) = delete;

  ProaInfo Describe(const proa::TensorInfo& info) {
    proa::Shape& shape = shapes.emplace_back();
    for (const proa::Size& size : info.shape)
      shape.push_back(std::holds_alternative<int64_t>(size) ? std::get<int64_t>(size) : -1);
    return {info.name.c_str(), static_cast<ProaDType>(info.dtype), shape.size(), shape.data(),
            static_cast<size_t>(info.lod_level)};
  }

  proa::Engine engine;
  std::deque<proa::Shape> shapes;
  std::vector<ProaInfo> inputs;
  std::vector<ProaInfo> outputs;
  std::vector<ProaMetadata> metadata;
};

struct ProaResult {
  explicit ProaResult(proa::Tensors outputs) : tensors(std::move(outputs)) {
    for (const auto& [name, tensor] : tensors) {
      std::vector<ProaOffsets>& lod = lods.emplace_back();
      for (const std::vector<int64_t>& level : tensor.lod())
        lod.push_back({level.data(), level.size()});
      views.push_back({name.c_str(), static_cast<ProaDType>(tensor.dtype()), tensor.shape().size(),
                       tensor.shape().data(), tensor.data(), tensor.bytes(), lod.size(),
                       lod.data()});
    }
  }
  ProaResult(const ProaResult&) = delete;
  ProaResult& operator=(const ProaResult&) = delete;

  proa::Tensors tensors;
  std::deque<std::vector<ProaOffsets>> lods;
  std::vector<ProaView> views;
};

namespace proa {
namespace {

using core::Require;

/// For when even an error cannot be allocated. The message fits within the string itself.
ProaError out_of_memory = {PROA_ERROR_LIMIT, "out of memory"};

ProaErrorKind KindOf(const std::exception& error) {
  if (dynamic_cast<const ModelError*>(&error)) return PROA_ERROR_MODEL;
  if (dynamic_cast<const UnsupportedError*>(&error)) return PROA_ERROR_UNSUPPORTED;
  if (dynamic_cast<const InputError*>(&error)) return PROA_ERROR_INPUT;
  if (dynamic_cast<const LimitError*>(&error)) return PROA_ERROR_LIMIT;
  if (dynamic_cast<const CancelledError*>(&error)) return PROA_ERROR_CANCELLED;
  return PROA_ERROR_OTHER;
}

/// No exception may cross into C.
ProaError* Guarded(const auto& work) {
  try {
    try {
      work();
      return nullptr;
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      return new ProaError{KindOf(error), error.what()};
    }
  } catch (const std::bad_alloc&) {
    return &out_of_memory;
  }
}

template <class T>
T* NotNull(T* pointer, std::string_view name) {
  Require<InputError>(pointer != nullptr, "{} is NULL", name);
  return pointer;
}

template <class T>
std::span<T> SpanOf(T* first, size_t count, std::string_view name) {
  return {count == 0 ? first : NotNull(first, name), count};
}

template <class T>
const T* Items(const std::vector<T>* items, size_t* count) {
  if (count != nullptr) *count = items != nullptr ? items->size() : 0;
  return items != nullptr ? items->data() : nullptr;
}

Options OptionsOf(const ProaOptions* given) {
  if (given == nullptr) return {};
  Options options = {.threads = given->threads,
                     .max_batch = given->max_batch,
                     .max_workspace = given->max_workspace};
  if (given->precision != nullptr) options.precision = given->precision;
  if (given->device != nullptr) options.device = given->device;
  return options;
}

CancelWhen ConditionsOf(const ProaCancel& given) {
  CancelWhen when;
  if (given.timeout != 0) when.timeout = given.timeout;
  if (given.requested != nullptr)
    when.requested = [given] { return given.requested(given.context) != 0; };
  return when;
}

TensorView ViewOf(const ProaView& view) {
  const size_t element = proa_dtype_size(view.dtype);
  Require<InputError>(element != 0, "{} is not a dtype", view.dtype);
  Require<InputError>(view.rank <= kMaxRank, "the rank is {}, but may be at most {}", view.rank,
                      kMaxRank);
  const std::span shape = SpanOf(view.shape, view.rank, "the shape");
  auto bytes = static_cast<int64_t>(element);
  for (const int64_t size : shape) {
    Require<InputError>(size >= 0, "the shape has the size {}", size);
    bytes = core::CheckedMul(bytes, size);
  }
  Require<InputError>(std::cmp_less_equal(bytes, view.bytes),
                      "the shape needs {} bytes, but the view has {}", bytes, view.bytes);
  if (bytes > 0) NotNull(view.data, "the data");

  std::vector<Offsets> lod;
  for (const ProaOffsets& level : SpanOf(view.lod, view.lod_level, "the LoD"))
    lod.emplace_back(SpanOf(level.data, level.count, "a level of the LoD"));
  return TensorView(view.data, static_cast<DType>(view.dtype), {shape.begin(), shape.end()})
      .WithLod(std::move(lod));
}

std::vector<NamedView> RequestOf(const ProaView* inputs, size_t count) {
  std::vector<NamedView> request;
  for (const ProaView& input : SpanOf(inputs, count, "inputs")) {
    const std::string_view name = NotNull(input.name, "an input's name");
    try {
      request.push_back({name, ViewOf(input)});
    } catch (...) {
      core::RethrowWithContext(core::Format("input '{}'", name));
    }
  }
  return request;
}

}  // namespace
}  // namespace proa

using namespace proa;

const char* proa_version() { return PROA_VERSION; }

int32_t proa_available_cores() { return core::AvailableCores(); }

size_t proa_dtype_size(ProaDType dtype) {
  return dtype >= PROA_FLOAT32 && dtype <= PROA_BOOL ? SizeOf(static_cast<DType>(dtype)) : 0;
}

ProaError* proa_set_limit(const char* name, int64_t value) {
  return Guarded([&] { SetLimit(NotNull(name, "name"), value); });
}

ProaError* proa_load(const char* path, const ProaOptions* options, ProaEngine** engine) {
  return Guarded([&] {
    *NotNull(engine, "engine") = nullptr;
    *engine =
        std::make_unique<ProaEngine>(Load(NotNull(path, "path"), OptionsOf(options))).release();
  });
}

ProaError* proa_load_from_memory(const void* model, size_t model_bytes, const void* params,
                                 size_t params_bytes, const ProaOptions* options,
                                 ProaEngine** engine) {
  return Guarded([&] {
    *NotNull(engine, "engine") = nullptr;
    const std::span program = SpanOf(static_cast<const std::byte*>(model), model_bytes, "model");
    const std::span weights = SpanOf(static_cast<const std::byte*>(params), params_bytes, "params");
    *engine = std::make_unique<ProaEngine>(LoadFromMemory(program, weights, OptionsOf(options)))
                  .release();
  });
}

void proa_engine_free(ProaEngine* engine) { delete engine; }

const ProaInfo* proa_engine_inputs(const ProaEngine* engine, size_t* count) {
  return Items(engine != nullptr ? &engine->inputs : nullptr, count);
}

const ProaInfo* proa_engine_outputs(const ProaEngine* engine, size_t* count) {
  return Items(engine != nullptr ? &engine->outputs : nullptr, count);
}

const ProaMetadata* proa_engine_metadata(const ProaEngine* engine, size_t* count) {
  return Items(engine != nullptr ? &engine->metadata : nullptr, count);
}

ProaError* proa_run(const ProaEngine* engine, const ProaView* inputs, size_t input_count,
                    ProaResult** result) {
  return proa_run_until(engine, inputs, input_count, nullptr, result);
}

ProaError* proa_run_until(const ProaEngine* engine, const ProaView* inputs, size_t input_count,
                          const ProaCancel* cancel, ProaResult** result) {
  return Guarded([&] {
    *NotNull(result, "result") = nullptr;
    std::optional<CancelScope> scope;
    if (cancel != nullptr) scope.emplace(ConditionsOf(*cancel));
    Tensors outputs = NotNull(engine, "engine")->engine.Run(RequestOf(inputs, input_count));
    *result = std::make_unique<ProaResult>(std::move(outputs)).release();
  });
}

ProaError* proa_run_many(const ProaEngine* engine, const ProaView* inputs, size_t input_count,
                         size_t request_count, ProaResult** results) {
  return Guarded([&] {
    std::ranges::fill(SpanOf(results, request_count, "results"), nullptr);
    std::vector<std::vector<NamedView>> requests;
    for (size_t index = 0; index < request_count; ++index)
      requests.push_back(RequestOf(inputs + index * input_count, input_count));
    std::vector<std::unique_ptr<ProaResult>> owned;
    for (Tensors& outputs : NotNull(engine, "engine")->engine.RunMany(requests))
      owned.push_back(std::make_unique<ProaResult>(std::move(outputs)));
    std::ranges::transform(owned, results, [](auto& result) { return result.release(); });
  });
}

const ProaView* proa_result_outputs(const ProaResult* result, size_t* count) {
  return Items(result != nullptr ? &result->views : nullptr, count);
}

void proa_result_free(ProaResult* result) { delete result; }

ProaErrorKind proa_error_kind(const ProaError* error) { return error != nullptr ? error->kind : 0; }

const char* proa_error_message(const ProaError* error) {
  return error != nullptr ? error->message.c_str() : "";
}

void proa_error_free(ProaError* error) {
  if (error != &out_of_memory) delete error;
}
