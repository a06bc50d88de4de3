#include "proa/validation.h"

#include "api/compile.h"
#include "api/diagnosis.h"
#include "api/edges.h"
#include "api/random_data.h"
#include "base/processor.h"

namespace proa {
namespace {

/// Floats are positive, which suits both pixels and scale factors. Integers are 0 and 1, which are
/// valid as indices and as masks.
Tensors Completed(const Tensors& given, const Engine& engine, uint64_t seed) {
  constexpr int64_t kUsualSize = 64;
  const int64_t batch = engine.options().max_batch == 1 ? 1 : 2;
  core::RandomTensors random(seed, batch);
  std::vector<NamedTensor> inputs(given.begin(), given.end());
  std::vector<const TensorInfo*> missing;
  for (const TensorInfo& info : engine.inputs()) {
    const auto own = std::ranges::find(inputs, info.name, &NamedTensor::name);
    core::Require<UnsupportedError>(!info.sparse, "sparse input '{}' cannot be validated",
                                    info.name);
    own != inputs.end() ? random.Learn(info, own->tensor) : missing.push_back(&info);
  }
  for (const TensorInfo* info : missing) {
    const bool is_float = IsFloat(info->dtype);
    const RandomData data = {info->dtype, is_float ? 0.01 : 0, is_float ? 1.0 : 2, info->lod_level};
    // Nothing says whether ragged inputs have the same lengths, but equal ones always fit.
    std::vector<Size> shape = info->shape;
    if (info->lod_level > 0 && !shape.empty())
      shape[0] = core::Format("{} levels", info->lod_level);
    inputs.push_back({info->name, random.Draw(shape, data, [&](size_t axis) {
                        return axis == 0 ? batch : kUsualSize;
                      })});
  }
  return Tensors(std::move(inputs));
}

/// What int16 changes, against the same engine in FP32.
Validation CostOfRounding(const std::filesystem::path& model, const Engine& engine,
                          const Tensors& inputs, const Tensors& actual, double tolerance) {
  Options plain = engine.options();
  plain.precision = "fp32";
  const Tensors in_fp32 = Load(model, plain).Run(inputs.Views());
  Validation result = core::CompareOutputs(actual, in_fp32, tolerance);
  core::RankRoundedLayers(engine, inputs, in_fp32, result);
  core::Explain(result, "FP32", tolerance);
  if (!result && !result.layers.empty())
    result.message += core::Format("; the layer that adds the most is {}", result.layers[0].name);
  return result;
}

}  // namespace

Validation Validate(const std::filesystem::path& model, const Tensors& inputs,
                    const Tensors& expected, const ValidationOptions& options) {
  const ValidationOptions resolved = {core::Resolved(options.engine), options.tolerance};
  const core::ScopedFloatMode mode;
  const core::ModelSource source = [&] {
    return core::WithEdges(core::ReadModel(model), resolved.engine);
  };
  const Engine engine = Load(model, resolved.engine);
  core::Require<InputError>(expected.size() == 0 || inputs.size() >= engine.inputs().size(),
                            "expected outputs need all the inputs that gave them");
  const Tensors all = Completed(inputs, engine, options.seed);
  const Tensors actual = engine.Run(all.Views());

  const double tolerance = core::ToleranceOf(resolved);
  if (resolved.engine.precision == "int16" && expected.size() == 0)
    return CostOfRounding(model, engine, all, actual, tolerance);

  Validation result = core::CompareOutputs(actual, expected, tolerance);
  if (expected.size() == 0 || !result) {
    Validation own =
        core::CompareOutputs(actual, core::RunReference(source(), all, resolved.engine), tolerance);
    if (!own) core::Diagnose(source, all, resolved, own);
    if (expected.size() > 0) {
      if (own)
        own.culprit =
            "a converter or the expected outputs, since proa's reference agrees with its kernels";
      own.passed = false;
      own.outputs = result.outputs;
    }
    result = std::move(own);
  }
  core::Explain(result, expected.size() > 0 ? "what was expected" : "the reference", tolerance);
  return result;
}

}  // namespace proa
