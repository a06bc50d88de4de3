#include <CLI/CLI.hpp>
#include <exception>
#include <limits>
#include <new>
#include <string>
#include <vector>

#include "commands.h"
#include "proa/capabilities.h"
#include "proa/kernel.h"
#include "proa/limits.h"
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

void AddPlugins(CLI::App& command, std::vector<Registration>& plugins) {
  const auto load = [&](const std::vector<std::string>& paths) {
    for (const std::string& path : paths) plugins.push_back(LoadPlugin(path));
  };
  command
      .add_option_function<std::vector<std::string>>("--plugin", load,
                                                     "A shared library of kernels")
      ->type_name("FILE")
      ->allow_extra_args(false);
}

void AddLimits(CLI::App& command) {
  using Settings = std::vector<std::pair<std::string, int64_t>>;
  const auto set = [](const Settings& settings) {
    for (const auto& [name, value] : settings) SetLimit(name, value);
  };
  command.add_option_function<Settings>("--limit", set, "Change a limit, such as run_bytes")
      ->type_name("NAME=VALUE")
      ->delimiter('=')
      ->allow_extra_args(false);
}

void AddEdges(CLI::App& command, Options& options) {
  // The image is the sole input, which exists once any of these is given.
  const auto add = [&]<class T>(const char* name, T Pixels::* member, const char* meaning) {
    return command
        .add_option_function<T>(
            name, [&options, member](const T& value) { options.images[""].*member = value; },
            meaning)
        ->allow_extra_args(false);
  };
  add("--pixel-scale", &Pixels::scale, "Take a uint8 NHWC image, as (pixel * scale - mean) / std");
  add("--pixel-mean", &Pixels::mean, "One number, or one for each channel")->delimiter(',');
  add("--pixel-std", &Pixels::deviation, "One number, or one for each channel")->delimiter(',');
  command.add_flag_callback(
      "--reverse-channels", [&] { options.images[""].reverse_channels = true; },
      "The image has its channels the other way round");
  command
      .add_option_function<int64_t>(
          "--argmax", [&](int64_t axis) { options.argmax[""] = axis; },
          "Reduce the sole output to its largest element along an axis")
      ->type_name("AXIS");
}

void AddCommon(CLI::App& command, CommonArguments& arguments) {
  Options& options = arguments.options;
  command.add_option("MODEL", arguments.model, "The model's folder, or any one of its files")
      ->required();
  command.add_option("--threads", options.threads, "Threads per run (default: the physical cores)")
      ->check(AtLeast(0));
  command.add_option("--precision", options.precision, "fp32, int16, or on a GPU tf32 or fp16")
      ->capture_default_str();
  command.add_option("--keep-fp32", options.keep_fp32, "A layer that int16 leaves in FP32")
      ->type_name("NAME")
      ->allow_extra_args(false);
  command.add_option("--device", options.device, "Where to run")->capture_default_str();
  command.add_option("--instruction-set", options.instruction_set,
                     "One of those that `proa ops` lists (default: the best)");
  AddEdges(command, options);
  AddLimits(command);
  AddJson(command, arguments.json);
}

void AddInputs(CLI::App& command, std::vector<std::string>& inputs) {
  command
      .add_option("-i,--input", inputs,
                  "An input's .npy file, or an .npz or .pdtensors file of named inputs")
      ->type_name("[NAME=]FILE")
      ->allow_extra_args(false);
}

void AddShapes(CLI::App& command, std::vector<std::string>& shapes) {
  command
      .add_option("--shape", shapes,
                  "An input's sizes, as in x=1-6,3,48,60-900; a range is drawn anew for each run")
      ->type_name("[NAME=]SIZES")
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
  command
      .add_option("-o,--output", arguments.output,
                  "An .npz or .pdtensors file, or .npy for a sole output")
      ->type_name("FILE");
  command.add_option("--timeout", arguments.timeout, "Give up after so many seconds")
      ->check(AtLeast(0.0));
  command.callback([&] { Run(arguments); });
}

void AddBench(CLI::App& app, BenchArguments& arguments) {
  CLI::App& command = *app.add_subcommand("bench", "Measure load time, latency and memory");
  AddCommon(command, arguments);
  AddShapes(command, arguments.shapes);
  command
      .add_option("--sequences", arguments.sequences,
                  "How many sequences share a ragged input's rows, as in 1-64")
      ->capture_default_str();
  AddInputs(command, arguments.inputs);
  CLI::Option* seconds = command.add_option("--seconds", arguments.seconds, "How long to measure")
                             ->check(AtLeast(0.0))
                             ->capture_default_str();
  command.add_option("--runs", arguments.runs, "Measure this many runs instead")
      ->check(AtLeast<int64_t>(1))
      ->excludes(seconds);
  command.add_option("--seed", arguments.seed, "Seeds the shapes and values")
      ->capture_default_str();
  command.add_flag("--profile", arguments.profile, "Also show each stage's time, rates and floor");
  command.add_option("--trace", arguments.trace, "Write the stages' times for Perfetto")
      ->type_name("FILE");
  command.callback([&] { Bench(arguments); });
}

void AddValidate(CLI::App& app, ValidateArguments& arguments) {
  CLI::App& command = *app.add_subcommand(
      "validate", "Check the tuned kernels against the reference, or saved outputs");
  AddCommon(command, arguments);
  AddInputs(command, arguments.inputs);
  AddShapes(command, arguments.shapes);
  command.add_option("--expect", arguments.expected, "The outputs that those inputs should give")
      ->type_name("[NAME=]FILE")
      ->allow_extra_args(false);
  command
      .add_option("--tolerance", arguments.tolerance,
                  "The largest relative L2 error (default: 1e-4, or 1e-2 in int16)")
      ->check(AtLeast(0.0));
  command.add_option("--seed", arguments.seed, "Seeds the inputs that are not given")
      ->capture_default_str();
  command.callback([&] { Validate(arguments); });
}

void AddBuild(CLI::App& app, BuildArguments& arguments) {
  CLI::App& command = *app.add_subcommand("build", "Save a model as one optimized .proa file");
  AddCommon(command, arguments);
  command.add_option("-o,--output", arguments.output, "The .proa file")
      ->type_name("FILE")
      ->required();
  command.callback([&] { Build(arguments); });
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
  ValidateArguments validate;
  BuildArguments build;
  bool ops_as_json = false;
  AddInspect(app, inspect);
  AddRun(app, run);
  AddBench(app, bench);
  AddValidate(app, validate);
  AddBuild(app, build);
  AddOps(app, ops_as_json);
  std::vector<Registration> plugins;
  for (CLI::App* command : app.get_subcommands({})) AddPlugins(*command, plugins);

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
  if (app.get_subcommands().empty())
    throw UsageError("give a command: inspect, run, bench, validate, build or ops");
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
