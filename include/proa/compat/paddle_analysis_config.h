#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <unordered_set>
#include <vector>

#include "paddle_loading.h"

namespace paddle_infer {

enum class PrecisionType { kFloat32, kInt8, kHalf, kBf16 };

/// proa runs none of Paddle's passes.
class PassStrategy {
 public:
  void AppendPass(const std::string& /*name*/) {}
  void DeletePass(const std::string& /*name*/) {}
  void ClearPasses() {}
  void TurnOnDebug() {}
};

/// Names a model, and says where to run it. A setting that proa can neither honour nor pass over,
/// such as EnableXpu, is not declared, so that its use does not compile.
class Config {
 public:
  using Precision = PrecisionType;

  Config() = default;
  explicit Config(const std::string& model_dir) { SetModel(model_dir); }
  Config(const std::string& prog_file, const std::string& params_file) {
    SetModel(prog_file, params_file);
  }

  void SetModel(const std::string& model_dir) {
    SetModel("", "");
    folder_ = model_dir;
  }
  /// Takes a program and its weights, or a folder and its files' common stem.
  void SetModel(const std::string& prog_file, const std::string& params_file) {
    folder_.clear();
    program_ = prog_file;
    params_ = params_file;
    from_memory_ = false;
  }
  void SetProgFile(const std::string& path) { program_ = path; }
  void SetParamsFile(const std::string& path) { params_ = path; }
  void SetModelBuffer(const char* program, size_t program_size, const char* params,
                      size_t params_size) {
    SetModel({program, program_size}, {params, params_size});
    from_memory_ = true;
  }
  const std::string& model_dir() const { return folder_; }
  const std::string& prog_file() const { return program_; }
  const std::string& params_file() const { return params_; }
  bool model_from_memory() const { return from_memory_; }

  /// An upper limit. proa never uses more threads than there are cores.
  void SetCpuMathLibraryNumThreads(int threads) { threads_ = threads; }
  int cpu_math_library_num_threads() const {
    const int cores = proa_available_cores();
    return threads_ > 0 ? std::min(threads_, cores) : cores;
  }

  void EnableUseGpu(uint64_t /*memory_pool_mb*/, int device_id = 0,
                    Precision precision = Precision::kFloat32) {
    gpu_precision_ = Arithmetic(precision);
    uses_gpu_ = true;
    gpu_ = device_id;
  }
  void DisableGpu() { uses_gpu_ = false; }
  bool use_gpu() const { return uses_gpu_; }
  int gpu_device_id() const { return gpu_; }

  /// Only the precision counts, and only on a GPU.
  void EnableTensorRtEngine(int64_t /*workspace_size*/ = 1 << 30, int /*max_batch_size*/ = 1,
                            int /*min_subgraph_size*/ = 3,
                            Precision precision = Precision::kFloat32, bool /*use_static*/ = false,
                            bool use_calib_mode = true, bool /*use_cuda_graph*/ = false) {
    if (precision == Precision::kInt8 && use_calib_mode) {
      throw std::invalid_argument(
          "EnableTensorRtEngine: proa does not calibrate a model for INT8; give it a quantized "
          "one, with use_calib_mode false");
    }
    tensorrt_precision_ = Arithmetic(precision);
  }
  bool tensorrt_engine_enabled() const { return tensorrt_precision_ != nullptr; }

  void EnableMKLDNN() { uses_onednn_ = true; }
  void DisableMKLDNN() { uses_onednn_ = false; }
  bool mkldnn_enabled() const { return uses_onednn_; }
  void EnableONEDNN() { EnableMKLDNN(); }
  void DisableONEDNN() { DisableMKLDNN(); }
  bool onednn_enabled() const { return mkldnn_enabled(); }

  // These tune Paddle's own engine, and change nothing here.
  using Names = std::unordered_set<std::string>;
  using Shapes = std::map<std::string, std::vector<int>>;
  PassStrategy* pass_builder() const { return &passes_; }
  void DeletePass(const std::string& /*name*/) {}
  void DisableGlogInfo() {}
  void EnableCINN() {}
  void EnableMemoryOptim(bool /*on*/ = true) {}
  void EnableNewExecutor(bool /*on*/ = true) {}
  void EnableNewIR(bool /*on*/ = true) {}
  void EnableProfile() {}
  void SetOptimCacheDir(const std::string& /*folder*/) {}
  void SetOptimizationLevel(int /*level*/) {}
  void SwitchIrDebug(int /*on*/ = 1) {}
  void SwitchIrOptim(int /*on*/ = 1) {}
  void SwitchSpecifyInputNames(bool /*on*/ = true) {}
  void SwitchUseFeedFetchOps(int /*on*/ = 1) {}
  void EnableMkldnnBfloat16() {}
  void EnableMkldnnInt8(const Names& /*operators*/ = {}) {}
  void SetMkldnnCacheCapacity(int /*shapes*/) {}
  void SetOnednnCacheCapacity(int /*shapes*/) {}
  void EnableONNXRuntime() {}
  void DisableONNXRuntime() {}
  void EnableORTOptimization() {}
  void CollectShapeRangeInfo(const std::string& /*path*/) {}
  void EnableTunedTensorRtDynamicShape(const std::string& /*path*/ = "", bool /*rebuild*/ = true) {}
  void SetTRTDynamicShapeInfo(const Shapes& /*least*/, const Shapes& /*most*/,
                              const Shapes& /*usual*/, bool /*no_fp16_plugins*/ = false) {}
  void EnableCUDNN() {}
  void Exp_DisableMixedPrecisionOps(const Names& /*operators*/) {}

 private:
  friend class Predictor;

  /// kInt8 needs no setting: a quantized model says itself where it is quantized.
  static const char* Arithmetic(Precision precision) {
    if (precision == Precision::kBf16)
      throw std::invalid_argument("PrecisionType::kBf16: on a GPU, proa has kFloat32 and kHalf");
    return precision == Precision::kHalf ? "fp16" : "fp32";
  }

  std::shared_ptr<ProaEngine> Load() const {
    const std::string gpu = "cuda:" + std::to_string(gpu_);
    ProaOptions options = {};
    options.threads = cpu_math_library_num_threads();
    if (uses_gpu_) {
      options.device = gpu.c_str();
      options.precision = tensorrt_engine_enabled() ? tensorrt_precision_ : gpu_precision_;
    }
    if (from_memory_) return detail::LoadBuffers(program_, params_, options);
    if (program_.empty() && folder_.empty())
      throw std::invalid_argument("the Config names no model; call SetModel");
    if (program_.empty()) return detail::LoadPath(folder_, options);
    if (params_.empty()) return detail::LoadPath(program_, options);
    return detail::LoadFiles(program_, params_, options);
  }

  std::string folder_;
  /// Paths or, as in Paddle, the contents of a model in memory.
  std::string program_;
  std::string params_;
  bool from_memory_ = false;
  int threads_ = 0;
  bool uses_gpu_ = false;
  int gpu_ = 0;
  const char* gpu_precision_ = nullptr;
  const char* tensorrt_precision_ = nullptr;
  bool uses_onednn_ = false;
  mutable PassStrategy passes_;
};

}  // namespace paddle_infer
