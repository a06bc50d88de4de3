#pragma once

#include <functional>

#include "formats/model.h"
#include "proa/validation.h"

namespace proa::core {

/// Makes the same model anew at each call, since compiling one uses it up.
using ModelSource = std::function<Model()>;

/// Compares each of the expected tensors with the actual one of its name.
Validation CompareOutputs(const Tensors& actual, const Tensors& expected, double tolerance);

Tensors RunTuned(Model model, const Tensors& inputs, const Options& options);
Tensors RunReference(Model model, const Tensors& inputs, const Options& options);

/// Given that the tuned network differs from the reference, fills in where and by whose fault.
void Diagnose(const ModelSource& source, const Tensors& inputs, const ValidationOptions& options,
              Validation& result);

/// Writes the message from the other fields. `standard` is what the outputs were compared with.
void Explain(Validation& result, std::string_view standard, double tolerance);

}  // namespace proa::core
