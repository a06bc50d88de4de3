#include <fmt/format.h>
#include <fmt/ranges.h>

#include "commands.h"
#include "json.h"
#include "proa/kernel.h"
#include "terminal.h"

namespace proa::cli {
namespace {

/// Every operator has a portable kernel, so those are left out.
std::vector<KernelInfo> Kernels() {
  std::vector<KernelInfo> infos;
  for (const Kernel& kernel : FindKernels()) {
    if (kernel.info().name != "portable") infos.push_back(kernel.info());
  }
  return infos;
}

void PrintAsJson() {
  Json kernels = Json::array();
  for (const KernelInfo& kernel : Kernels()) {
    kernels.push_back({{"op", kernel.op},
                       {"name", kernel.name},
                       {"device", kernel.device},
                       {"precision", kernel.precision},
                       {"layout", kernel.layout}});
  }
  PrintJson({{"operators", SupportedOperators()},
             {"kernels", kernels},
             {"instruction_sets", InstructionSets()}});
}

}  // namespace

void Ops(bool json) {
  if (json) return PrintAsJson();

  for (const auto& [format, operators] : SupportedOperators()) {
    PrintLine(fmt::format("{}: {} operators", format, operators.size()));
    PrintWords(operators);
    PrintLine();
  }
  Table table({"Operator", "Kernel", "Device", "Precision", "Layout"});
  for (const KernelInfo& kernel : Kernels()) {
    table.Add({kernel.op, kernel.name, kernel.device, kernel.precision, kernel.layout});
  }
  table.Print();
  PrintLine();
  PrintLine(fmt::format("Instruction sets on this CPU: {}", fmt::join(InstructionSets(), ", ")));
}

}  // namespace proa::cli
