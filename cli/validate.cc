#include <fmt/format.h>

#include "commands.h"
#include "input_files.h"
#include "json.h"
#include "proa/error.h"
#include "terminal.h"
#include "workload.h"

namespace proa::cli {
namespace {

void PrintAsJson(const Validation& result) {
  Json outputs = Json::array();
  for (const auto& [name, error] : result.outputs)
    outputs.push_back({{"name", name}, {"error", error}});
  PrintJson({{"passed", result.passed},
             {"outputs", outputs},
             {"node", result.node},
             {"node_error", result.node_error},
             {"culprit", result.culprit},
             {"message", result.message}});
}

void PrintAsText(const Validation& result) {
  Table table({"Output", ">Error"});
  for (const auto& [name, error] : result.outputs) table.Add({name, fmt::format("{:.2e}", error)});
  table.Print();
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
