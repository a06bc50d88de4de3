#pragma once

// Paddle Inference's classes, on proa's C API. These headers need only C++11, and reach each other
// by relative paths, so that a program keeps its language standard and adds one include folder.
// Failures are exceptions that derive from std::exception.

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "paddle_analysis_config.h"
#include "paddle_loading.h"
#include "paddle_tensor.h"

namespace paddle_infer {

/// An engine with one set of inputs and outputs. Give each thread its own Clone.
class Predictor {
 public:
  explicit Predictor(const Config& config) : Predictor(config.Load()) {}
  Predictor(const Predictor&) = delete;
  Predictor& operator=(const Predictor&) = delete;

  std::vector<std::string> GetInputNames() const { return NamesOf(inputs_); }
  std::vector<std::string> GetOutputNames() const { return NamesOf(outputs_); }
  std::unique_ptr<Tensor> GetInputHandle(const std::string& name) {
    return Handle(name, "input", inputs_);
  }
  std::unique_ptr<Tensor> GetOutputHandle(const std::string& name) {
    return Handle(name, "output", outputs_);
  }

  /// Returns true, or throws.
  bool Run() {
    std::vector<ProaView> views;
    std::vector<std::vector<ProaOffsets>> lods(inputs_.size());
    for (const auto& slot : inputs_) {
      slot->RequireFilled();
      std::vector<ProaOffsets>& lod = lods[views.size()];
      for (const auto& level : slot->lod) lod.push_back({level.data(), level.size()});
      views.push_back({slot->name.c_str(), slot->dtype, slot->shape.size(), slot->shape.data(),
                       slot->data, slot->bytes, lod.size(), lod.data()});
    }
    ProaResult* result = nullptr;
    detail::Check(proa_run(engine_.get(), views.data(), views.size(), &result));
    Publish({result, proa_result_free});
    return true;
  }

  /// Shares the weights, and has handles of its own. Any thread may call it.
  std::unique_ptr<Predictor> Clone() const {
    return std::unique_ptr<Predictor>(new Predictor(engine_));
  }

  /// These free nothing: an engine's memory does not grow with the shapes that it has seen.
  uint64_t TryShrinkMemory() { return 0; }
  void ClearIntermediateTensor() {}

 private:
  using Slots = std::vector<std::shared_ptr<detail::Slot>>;

  explicit Predictor(std::shared_ptr<ProaEngine> engine)
      : engine_(std::move(engine)),
        inputs_(SlotsFor(proa_engine_inputs)),
        outputs_(SlotsFor(proa_engine_outputs)) {}

  Slots SlotsFor(const ProaInfo* (*list)(const ProaEngine*, size_t*)) const {
    size_t count = 0;
    const ProaInfo* infos = list(engine_.get(), &count);
    Slots slots;
    for (size_t i = 0; i < count; ++i) slots.push_back(std::make_shared<detail::Slot>(infos[i]));
    return slots;
  }

  static std::vector<std::string> NamesOf(const Slots& slots) {
    std::vector<std::string> names;
    for (const auto& slot : slots) names.push_back(slot->name);
    return names;
  }

  static std::unique_ptr<Tensor> Handle(const std::string& name, const std::string& direction,
                                        const Slots& slots) {
    for (const auto& slot : slots) {
      if (slot->name == name) return std::unique_ptr<Tensor>(new Tensor(slot));
    }
    throw std::invalid_argument("the model has no " + direction + " '" + name + "'");
  }

  void Publish(const std::shared_ptr<ProaResult>& result) {
    size_t count = 0;
    const ProaView* views = proa_result_outputs(result.get(), &count);
    for (size_t i = 0; i < count; ++i) {
      const ProaView& view = views[i];
      detail::Slot& slot = *outputs_[i];
      slot.dtype = view.dtype;
      slot.shape.assign(view.shape, view.shape + view.rank);
      slot.lod.clear();
      for (const ProaOffsets* level = view.lod; level != view.lod + view.lod_level; ++level)
        slot.lod.emplace_back(level->data, level->data + level->count);
      slot.data = view.data;
      slot.bytes = view.bytes;
      slot.is_filled = true;
      slot.result = result;
    }
  }

  std::shared_ptr<ProaEngine> engine_;
  Slots inputs_;
  Slots outputs_;
};

/// Loads the model, and compiles it for all input shapes.
inline std::shared_ptr<Predictor> CreatePredictor(const Config& config) {
  return std::make_shared<Predictor>(config);
}

inline int GetNumBytesOfDataType(DataType type) {
  return static_cast<int>(proa_dtype_size(detail::DTypeOf(type)));
}

inline std::string GetVersion() { return std::string("engine: proa ") + proa_version() + "\n"; }

namespace services {

/// Predictors that share their weights, one for each thread.
class PredictorPool {
 public:
  explicit PredictorPool(const Config& config, size_t size = 1) {
    const Predictor first(config);
    while (predictors_.size() < size) predictors_.push_back(first.Clone());
  }

  Predictor* Retrieve(size_t index) { return predictors_.at(index).get(); }
  /// Paddle 2's spelling.
  Predictor* Retrive(size_t index) { return Retrieve(index); }

 private:
  std::vector<std::unique_ptr<Predictor>> predictors_;
};

}  // namespace services
}  // namespace paddle_infer
