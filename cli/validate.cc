#include <fmt/format.h>

#include "commands.h"
#include "input_files.h"
#include "json.h"
#include "proa/error.h"
#include "terminal.h"
#include "workload.h"

namespace proa::cli {
namespace {

constexpr size_t kLayersShown = 10;

Json AsJson(std::span<const Validation::Output> errors) {
  Json list = Json::array();
  for (const auto& [name, error] : errors) list.push_back({{"name", name}, {"error", error}});
  return list;
}

void PrintErrors(Table table, std::span<const Validation::Output> errors) {
  for (const auto& [name, error] : errors) table.Add({name, fmt::format("{:.2e}", error)});
  table.Print();
}

void PrintAsJson(const Validation& result) {
  PrintJson({{"passed", result.passed},
             {"outputs", AsJson(result.outputs)},
             {"layers", AsJson(result.layers)},
             {"node", result.node},
             {"node_error", result.node_error},
             {"culprit", result.culprit},
             {"message", result.message}});
}

void PrintAsText(const Validation& result) {
  PrintErrors(Table({"Output", ">Error"}), result.outputs);
  if (!result.layers.empty()) {
    PrintLine();
    PrintErrors(Table({"Layer", ">Error from it alone"}),
                std::span(result.layers).first(std::min(kLayersShown, result.layers.size())));
  }
  if (!result.passed) return;
  PrintLine();
  PrintLine("Passed: " + result.message);
}

Tensors WithRequestedShapes(const Tensors& given, const Engine& engine,
                            const ValidateArguments& arguments) {
  std::vector<ShapeRequest> requests;
  for (const std::string& shape : arguments.shapes) requests.push_back(ParseShapeRequest(shape));
  Workload workload(engine.inputs(), std::move(requests), {1, 1}, given, arguments.seed);
  std::vector<NamedTensor> drawn;
  for (const auto& [name, view] : workload.Draw())
    drawn.push_back({std::string(name), Tensor(view.dense())});
  return Tensors(std::move(drawn));
}

}  // namespace

void Validate(const ValidateArguments& arguments) {
  const Engine engine = Load(arguments.model, arguments.options);
  Tensors inputs = ReadInputFiles(arguments.inputs, engine.inputs());
  if (!arguments.shapes.empty()) inputs = WithRequestedShapes(inputs, engine, arguments);
  const Tensors expected = ReadInputFiles(arguments.expected, engine.outputs());
  if (!arguments.expected.empty() && expected.size() == 0)
    throw InputError("--expect holds no tensors");
  const Validation result = proa::Validate(
      arguments.model, inputs, expected, {arguments.options, arguments.tolerance, arguments.seed});
  arguments.json ? PrintAsJson(result) : PrintAsText(result);
  FlushOutput();
  if (!result) throw Error(result.message);
}

}  // namespace proa::cli
