#include <filesystem>

#include "commands.h"
#include "json.h"
#include "terminal.h"

namespace proa::cli {

void Build(const BuildArguments& arguments) {
  // Any other name might be a slip that overwrites the model itself.
  if (!arguments.output.ends_with(".proa")) throw UsageError("the output's name must end in .proa");
  Load(arguments.model, arguments.options).Save(arguments.output);
  const uintmax_t bytes = std::filesystem::file_size(arguments.output);
  if (arguments.json) return PrintJson({{"output", arguments.output}, {"bytes", bytes}});
  PrintLine("Wrote " + arguments.output + " (" + BytesText(static_cast<double>(bytes)) + ")");
}

}  // namespace proa::cli
