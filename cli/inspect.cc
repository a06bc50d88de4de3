#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "commands.h"
#include "json.h"
#include "terminal.h"

namespace proa::cli {
namespace {

Json TensorsToJson(const std::vector<TensorInfo>& tensors) {
  Json list = Json::array();
  for (const TensorInfo& tensor : tensors) {
    list.push_back({{"name", tensor.name},
                    {"dtype", NameOf(tensor.dtype)},
                    {"shape", ToJson(tensor.shape)},
                    {"lod_level", tensor.lod_level},
                    {"sparse", tensor.sparse}});
  }
  return list;
}

void PrintAsJson(const Engine& engine, bool plan) {
  const ModelInfo& model = engine.model();
  Json report = {{"format", model.format},
                 {"parameters", model.parameters},
                 {"parameter_bytes", model.parameter_bytes},
                 {"inputs", TensorsToJson(engine.inputs())},
                 {"outputs", TensorsToJson(engine.outputs())},
                 {"operators", model.operators},
                 {"metadata", engine.metadata()}};
  if (plan) {
    report["plan"] = Json::array();
    for (const StageInfo& stage : engine.Stages()) report["plan"].push_back(ToJson(stage));
  }
  PrintJson(report);
}

void PrintTensors(const Engine& engine) {
  Table table({"", "", "", ""});
  const auto add = [&](const char* role, const TensorInfo& tensor) {
    table.Add({role, tensor.name, std::string(NameOf(tensor.dtype)),
               ShapeText(tensor.shape) + (tensor.sparse ? ", sparse" : "") +
                   (tensor.lod_level > 0 ? fmt::format(", LoD level {}", tensor.lod_level) : "")});
  };
  for (const TensorInfo& input : engine.inputs()) add("Input", input);
  for (const TensorInfo& output : engine.outputs()) add("Output", output);
  table.Print();
}

void PrintOperators(const ModelInfo& model) {
  std::vector<std::pair<std::string, int64_t>> counts(model.operators.begin(),
                                                      model.operators.end());
  std::ranges::stable_sort(counts, std::greater(), [](const auto& count) { return count.second; });
  Table table({"Operator", ">Count"});
  for (const auto& [name, count] : counts) table.Add({name, std::to_string(count)});
  table.Print();
}

void PrintMetadata(const Engine& engine) {
  // A recognizer's dictionary has thousands of lines. --json gives it whole.
  constexpr size_t kLongestValue = 72;
  Table table({"Metadata", "Value"});
  for (const auto& [key, value] : engine.metadata()) {
    table.Add(
        {key, value.size() <= kLongestValue ? value : fmt::format("({} bytes)", value.size())});
  }
  table.Print();
}

void PrintPlan(const Engine& engine) {
  Table table({">Stage", "", "Device", "Kernel", "Shape", "Node", "Operation"});
  int number = 0;
  bool continues = false;
  for (const StageInfo& stage : engine.Stages()) {
    // A bracket spans each pipeline.
    const char* bracket = continues ? (stage.pipelined ? "|" : "\\") : (stage.pipelined ? "/" : "");
    continues = stage.pipelined;
    table.Add({std::to_string(number++), bracket, stage.device, stage.kernel,
               ShapeText(stage.shape), stage.name, stage.operation});
  }
  table.Print();
}

}  // namespace

void Inspect(const InspectArguments& arguments) {
  const Engine engine = Load(arguments.model, arguments.options);
  if (arguments.json) return PrintAsJson(engine, arguments.plan);

  const ModelInfo& model = engine.model();
  PrintLine(fmt::format("{}: {}, {} parameters, {}", arguments.model, model.format,
                        model.parameters, BytesText(static_cast<double>(model.parameter_bytes))));
  PrintLine();
  PrintTensors(engine);
  PrintLine();
  PrintOperators(model);
  if (!engine.metadata().empty()) {
    PrintLine();
    PrintMetadata(engine);
  }
  if (arguments.plan) {
    PrintLine();
    PrintPlan(engine);
  }
}

}  // namespace proa::cli
