#pragma once

#include <functional>

#include "formats/model.h"
#include "proa/validation.h"

namespace proa::core {

/// Makes the same model anew at each call, since compiling one uses it up.
using ModelSource = std::function<Model()>;

/// The one that was asked for, or else the default of the precision.
double ToleranceOf(const ValidationOptions& options);

/// Compares each of the expected tensors with the actual one of its name.
Validation CompareOutputs(const Tensors& actual, const Tensors& expected, double tolerance);

Tensors RunTuned(Model model, const Tensors& inputs, const Options& options);
Tensors RunReference(Model model, const Tensors& inputs, const Options& options);

/// Given that the tuned network differs from the reference, fills in where and by whose fault.
void Diagnose(const ModelSource& source, const Tensors& inputs, const ValidationOptions& options,
              Validation& result);

/// Fills in `layers`, for an engine in int16 and the outputs that it gives in FP32.
void RankRoundedLayers(const Engine& engine, const Tensors& inputs, const Tensors& in_fp32,
                       Validation& result);

/// Writes the message from the other fields. `standard` is what the outputs were compared with.
void Explain(Validation& result, std::string_view standard, double tolerance);

}  // namespace proa::core
