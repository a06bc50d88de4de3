#include "api/diagnosis.h"

#include <cmath>
#include <set>
#include <unordered_set>

#include <numeric>

#include "api/compile.h"
#include "cpu/kernels.h"
#include "tensor/elements.h"

namespace proa::core {
namespace {

double ErrorOf(const Tensor& actual, const Tensor& expected) {
  // A file of expected outputs need not have kept the LoD.
  if (actual.shape() != expected.shape() || IsFloat(actual.dtype()) != IsFloat(expected.dtype()) ||
      (!expected.lod().empty() && actual.lod() != expected.lod())) {
    return INFINITY;
  }
  if (!IsFloat(actual.dtype())) {
    const std::vector<int64_t> wanted = ElementsAs<int64_t>(expected);
    const double differing =
        std::transform_reduce(wanted.begin(), wanted.end(), ElementsAs<int64_t>(actual).begin(),
                              0.0, std::plus(), std::not_equal_to());
    return differing / static_cast<double>(std::max<int64_t>(actual.size(), 1));
  }
  const std::vector<double> got = ElementsAs<double>(actual);
  const std::vector<double> wanted = ElementsAs<double>(expected);
  double difference = 0;
  double size = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    if (std::isfinite(got[i]) && std::isfinite(wanted[i])) {
      difference += (got[i] - wanted[i]) * (got[i] - wanted[i]);
      size += wanted[i] * wanted[i];
    } else if (got[i] != wanted[i] && !(std::isnan(got[i]) && std::isnan(wanted[i]))) {
      return INFINITY;
    }
  }
  return std::sqrt(size > 0 ? difference / size : difference);
}

double WorstError(const Validation& validation) {
  return std::ranges::max(validation.outputs, {}, &Validation::Output::error).error;
}

/// The numbers of nodes after which one of the source model's ends, outside any loop or branch.
std::vector<size_t> CutsOf(const Graph& graph) {
  std::vector<size_t> cuts;
  size_t count = 0;
  for (auto node = graph.nodes().begin(); node != graph.nodes().end(); ++node) {
    const auto next = std::next(node);
    ++count;
    if (node->region == 0 && (next == graph.nodes().end() || next->origin != node->origin))
      cuts.push_back(count);
  }
  return cuts;
}

/// The model whose outputs are all that its first nodes pass on to the rest, or to the caller.
Model CutAfter(Model model, size_t count) {
  Graph& graph = model.graph;
  std::unordered_set<const Node*> before;
  for (const Node& node : graph.nodes()) {
    if (before.size() < count) before.insert(&node);
  }
  Values passed;
  for (const Node& node : graph.nodes()) {
    if (!before.contains(&node) || node.region != 0) continue;
    std::ranges::copy_if(node.outputs, std::back_inserter(passed), [&](Value value) {
      return value.is_output() ||
             std::ranges::any_of(value.users(), [&](Node* user) { return !before.contains(user); });
    });
  }
  graph.RemoveOutputs();
  for (const Value value : passed) graph.AddOutput({std::to_string(graph.outputs().size()), value});
  return model;
}

std::string Culprit(const ModelSource& source, const Tensors& inputs,
                    const ValidationOptions& options) {
  const Tensors expected = RunReference(source(), inputs, options.engine);
  const auto fails_with = [&](std::string_view kernel) {
    const Recipe recipe = {.allows = [&](const KernelInfo& info) { return info.name == kernel; }};
    return !CompareOutputs(Compile(source(), options.engine, recipe).Run(inputs.Views()), expected,
                           ToleranceOf(options));
  };
  if (fails_with(kPortable)) return "the optimizer";
  std::set<std::string> tried = {std::string(kPortable)};
  const std::vector<StageInfo> stages = Compile(source(), options.engine).Stages();
  for (auto stage = stages.rbegin(); stage != stages.rend(); ++stage) {
    if (tried.insert(stage->kernel).second && fails_with(stage->kernel))
      return Format("kernel '{}'", stage->kernel);
  }
  return "the rounding of several kernels together";
}

}  // namespace

double ToleranceOf(const ValidationOptions& options) {
  return options.tolerance.value_or(options.engine.precision == "int16" ? 1e-2 : 1e-4);
}

Validation CompareOutputs(const Tensors& actual, const Tensors& expected, double tolerance) {
  Validation result;
  for (const auto& [name, tensor] : expected) {
    const double error = ErrorOf(actual[name], tensor);
    result.outputs.push_back({name, error});
    result.passed &= error <= (IsFloat(tensor.dtype()) ? tolerance : 0);
  }
  return result;
}

Tensors RunTuned(Model model, const Tensors& inputs, const Options& options) {
  return Compile(std::move(model), options).Run(inputs.Views());
}

Tensors RunReference(Model model, const Tensors& inputs, const Options& options) {
  const Recipe recipe = {.optimizes = false, .allows = [](const KernelInfo&) { return false; }};
  Options unlimited = options;
  unlimited.max_workspace = 0;
  unlimited.device = "cpu";
  return Compile(std::move(model), unlimited, recipe).Run(inputs.Views());
}

// Making a value an output stops the fusions across it, so the search looks at one cut at a time.
void Diagnose(const ModelSource& source, const Tensors& inputs, const ValidationOptions& options,
              Validation& result) {
  const Model whole = source();
  const std::vector<size_t> cuts = CutsOf(whole.graph);
  if (cuts.empty()) return;
  result.node_error = WorstError(result);
  const size_t first = *std::partition_point(cuts.begin(), cuts.end() - 1, [&](size_t count) {
    const Validation own = CompareOutputs(
        RunTuned(CutAfter(source(), count), inputs, options.engine),
        RunReference(CutAfter(source(), count), inputs, options.engine), ToleranceOf(options));
    if (!own) result.node_error = WorstError(own);
    return own.passed;
  });
  result.node = std::next(whole.graph.nodes().begin(), static_cast<ptrdiff_t>(first) - 1)->origin;
  result.culprit = Culprit([&] { return CutAfter(source(), first); }, inputs, options);
}

void RankRoundedLayers(const Engine& engine, const Tensors& inputs, const Tensors& in_fp32,
                       Validation& result) {
  std::set<std::string> rounded;
  for (const StageInfo& stage : engine.Stages()) {
    if (stage.kernel.ends_with(cpu::kInt16Suffix)) rounded.insert(stage.name);
  }
  const std::vector<std::byte> saved = engine.SaveToMemory();
  for (const std::string& name : rounded) {
    Options alone = engine.options();
    alone.images.clear();
    alone.argmax.clear();
    std::ranges::remove_copy(rounded, std::back_inserter(alone.keep_fp32), name);
    const Tensors outputs = LoadFromMemory(saved, {}, alone).Run(inputs.Views());
    result.layers.push_back({name, WorstError(CompareOutputs(outputs, in_fp32, 0))});
  }
  std::ranges::stable_sort(result.layers, std::greater(), &Validation::Output::error);
}

void Explain(Validation& result, std::string_view standard, double tolerance) {
  if (result.passed) {
    result.message =
        Format("all outputs agree with {}, to a relative error of {}", standard, tolerance);
    return;
  }
  const Validation::Output worst = std::ranges::max(result.outputs, {}, &Validation::Output::error);
  result.message =
      Format("output '{}' differs from {} by {:.3g}", worst.name, standard, worst.error);
  if (!result.node.empty()) {
    result.message +=
        Format("; the first node that differs is {}, by {:.3g}", result.node, result.node_error);
  }
  if (!result.culprit.empty()) result.message += Format("; the fault lies with {}", result.culprit);
}

}  // namespace proa::core
