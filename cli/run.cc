#include <string>

#include "commands.h"
#include "input_files.h"
#include "json.h"
#include "proa/cancel.h"
#include "proa/tensor_file.h"
#include "stopwatch.h"
#include "terminal.h"

namespace proa::cli {
namespace {

void PrintAsJson(const Tensors& outputs, double seconds) {
  Json list = Json::array();
  for (const auto& [name, tensor] : outputs) {
    list.push_back({{"name", name}, {"dtype", NameOf(tensor.dtype())}, {"shape", tensor.shape()}});
    if (!tensor.lod().empty()) list.back()["lod"] = tensor.lod();
  }
  PrintJson({{"outputs", list}, {"seconds", seconds}});
}

void PrintAsText(const Tensors& outputs, double seconds) {
  Table table({"Output", "Type", "Shape"});
  for (const auto& [name, tensor] : outputs) {
    table.Add({name, std::string(NameOf(tensor.dtype())), ShapeText(tensor.shape())});
  }
  table.Print();
  PrintLine();
  PrintLine("Ran in " + TimeText(seconds));
}

}  // namespace

void Run(const RunArguments& arguments) {
  const CancelScope scope({arguments.timeout});
  const Engine engine = Load(arguments.model, arguments.options);
  const Tensors inputs = ReadInputFiles(arguments.inputs, engine.inputs());

  const Stopwatch stopwatch;
  const Tensors outputs = engine.Run(inputs.Views());
  const double seconds = stopwatch.Seconds();

  if (!arguments.output.empty()) WriteTensors(arguments.output, outputs.Views());
  if (arguments.json) {
    PrintAsJson(outputs, seconds);
  } else {
    PrintAsText(outputs, seconds);
  }
}

}  // namespace proa::cli
