#include <CLI/CLI.hpp>
#include <exception>
#include <limits>
#include <new>
#include <string>

#include "commands.h"
#include "proa/capabilities.h"
#include "terminal.h"

namespace proa::cli {
namespace {

constexpr int kSuccess = 0;
constexpr int kFailure = 1;
constexpr int kWrongUsage = 2;

template <class T>
CLI::Validator AtLeast(T least) {
  return CLI::Range(least, std::numeric_limits<T>::max()).description("");
}

void AddJson(CLI::App& command, bool& json) {
  command.add_flag("--json", json, "Print the result as JSON");
}

void AddCommon(CLI::App& command, CommonArguments& arguments) {
  Options& options = arguments.options;
  command.add_option("MODEL", arguments.model, "The model's folder, or any one of its files")
      ->required();
  command.add_option("--threads", options.threads, "Threads per run (default: the physical cores)")
      ->check(AtLeast(0));
  command.add_option("--precision", options.precision, "The arithmetic")->capture_default_str();
  command.add_option("--device", options.device, "Where to run")->capture_default_str();
  command.add_option("--instruction-set", options.instruction_set,
                     "One of those that `proa ops` lists (default: the best)");
  AddJson(command, arguments.json);
}

void AddInputs(CLI::App& command, std::vector<std::string>& inputs) {
  command.add_option("-i,--input", inputs, "An input's .npy file, or an .npz file of named inputs")
      ->type_name("[NAME=]FILE")
      ->allow_extra_args(false);
}

void AddInspect(CLI::App& app, InspectArguments& arguments) {
  CLI::App& command = *app.add_subcommand("inspect", "Show a model's inputs, outputs and size");
  AddCommon(command, arguments);
  command.add_flag("--plan", arguments.plan, "Also show the fused stages that proa runs");
  command.callback([&] { Inspect(arguments); });
}

void AddRun(CLI::App& app, RunArguments& arguments) {
  CLI::App& command = *app.add_subcommand("run", "Run a model on tensor files");
  AddCommon(command, arguments);
  AddInputs(command, arguments.inputs);
  command.add_option("-o,--output", arguments.output, "An .npz file, or .npy for a sole output")
      ->type_name("FILE");
  command.callback([&] { Run(arguments); });
}

void AddBench(CLI::App& app, BenchArguments& arguments) {
  CLI::App& command = *app.add_subcommand("bench", "Measure load time, latency and memory");
  AddCommon(command, arguments);
  command
      .add_option("--shape", arguments.shapes,
                  "An input's sizes, as in x=1-6,3,48,60-900; a range is drawn anew for each run")
      ->type_name("[NAME=]SIZES")
      ->allow_extra_args(false);
  AddInputs(command, arguments.inputs);
  CLI::Option* seconds = command.add_option("--seconds", arguments.seconds, "How long to measure")
                             ->check(AtLeast(0.0))
                             ->capture_default_str();
  command.add_option("--runs", arguments.runs, "Measure this many runs instead")
      ->check(AtLeast<int64_t>(1))
      ->excludes(seconds);
  command.add_option("--seed", arguments.seed, "Seeds the shapes and values")
      ->capture_default_str();
  command.add_flag("--profile", arguments.profile, "Also show the time and GFLOP/s of each stage");
  command.callback([&] { Bench(arguments); });
}

void AddOps(CLI::App& app, bool& json) {
  CLI::App& command = *app.add_subcommand("ops", "List the supported operators and the kernels");
  AddJson(command, json);
  command.callback([&] { Ops(json); });
}

void ParseAndRun(int argc, char** argv) {
  CLI::App app("Runs PaddlePaddle and ONNX models.", "proa");
  app.set_version_flag("--version", "proa " + std::string(Version()));
  app.require_subcommand(0, 1);

  InspectArguments inspect;
  RunArguments run;
  BenchArguments bench;
  bool ops_as_json = false;
  AddInspect(app, inspect);
  AddRun(app, run);
  AddBench(app, bench);
  AddOps(app, ops_as_json);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help_or_version) {
    app.exit(help_or_version);
    return;
  } catch (const CLI::ParseError& error) {
    // Some of CLI11's messages start with the program's name, which PrintError adds to all.
    const std::string message = error.what(), prefix = app.get_name() + ": ";
    throw UsageError(message.substr(message.starts_with(prefix) ? prefix.size() : 0));
  }
  // CLI11's own check would come first, and hide the name of a mistyped command.
  if (app.get_subcommands().empty()) throw UsageError("give a command: inspect, run, bench or ops");
}

}  // namespace
}  // namespace proa::cli

int main(int argc, char** argv) {
  using namespace proa::cli;
  try {
    ParseAndRun(argc, argv);
    FlushOutput();
    return kSuccess;
  } catch (const UsageError& error) {
    PrintError(error.what());
    PrintError("`proa --help` and `proa COMMAND --help` show the usage");
    return kWrongUsage;
  } catch (const std::bad_alloc&) {
    PrintError("out of memory");
    return kFailure;
  } catch (const std::exception& error) {
    PrintError(error.what());
    return kFailure;
  }
}
