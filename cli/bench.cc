#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <numeric>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "commands.h"
#include "input_files.h"
#include "json.h"
#include "profile.h"
#include "stopwatch.h"
#include "terminal.h"
#include "trace.h"
#include "workload.h"

namespace proa::cli {
namespace {

struct Measurements {
  double load_seconds = 0;
  double first_run_seconds = 0;
  /// Sorted, and never empty.
  std::vector<double> latencies;
  size_t distinct_shapes = 0;
  int64_t loaded_bytes = 0;
  int64_t peak_bytes = 0;

  double Mean() const {
    return std::reduce(latencies.begin(), latencies.end()) / static_cast<double>(latencies.size());
  }
  double Quantile(double fraction) const {
    return latencies[std::lround(fraction * static_cast<double>(latencies.size() - 1))];
  }
};

/// A memory figure of this process. getrusage won't do: its peak includes that of the program
/// which exec'd this one.
int64_t ResidentBytes(std::string_view field) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(field)) return std::stoll(line.substr(field.size())) * 1024;
  }
  throw std::runtime_error("cannot read the memory in use from /proc/self/status");
}

double TimeRun(const Engine& engine, const std::vector<NamedView>& inputs) {
  const Stopwatch stopwatch;
  engine.Run(inputs);
  return stopwatch.Seconds();
}

/// Calls `run` at least once, for as many runs or as long as was asked.
void Repeat(const BenchArguments& arguments, const auto& run) {
  const Stopwatch stopwatch;
  int64_t runs = 0;
  do {
    run();
    ++runs;
  } while (arguments.runs ? runs < *arguments.runs : stopwatch.Seconds() < arguments.seconds);
}

/// No shape is warmed up, since a service meets its shapes cold too. Only the very first run is
/// set apart.
void MeasureRuns(const Engine& engine, Workload& workload, const BenchArguments& arguments,
                 Measurements& measured) {
  measured.first_run_seconds = TimeRun(engine, workload.Draw());
  std::set<Shape> shapes;
  Repeat(arguments, [&] {
    const std::vector<NamedView> inputs = workload.Draw();
    measured.latencies.push_back(TimeRun(engine, inputs));
    Shape sizes;
    for (const auto& [name, view] : inputs) {
      const Shape& shape = view.dense().shape();
      sizes.insert(sizes.end(), shape.begin(), shape.end());
    }
    shapes.insert(std::move(sizes));
  });
  measured.peak_bytes = ResidentBytes("VmHWM:");
  measured.distinct_shapes = shapes.size();
  std::ranges::sort(measured.latencies);
}

Json AsJson(const Options& options, const Measurements& measured) {
  return {{"options", ToJson(options)},
          {"load_seconds", measured.load_seconds},
          {"first_run_seconds", measured.first_run_seconds},
          {"runs", measured.latencies.size()},
          {"distinct_shapes", measured.distinct_shapes},
          {"latency_seconds",
           {{"mean", measured.Mean()},
            {"min", measured.Quantile(0)},
            {"median", measured.Quantile(0.5)},
            {"p95", measured.Quantile(0.95)},
            {"max", measured.Quantile(1)}}},
          {"memory_bytes", {{"loaded", measured.loaded_bytes}, {"peak", measured.peak_bytes}}}};
}

void Print(const Options& options, const Measurements& measured) {
  Table table({"", ""});
  table.Add({"Engine", fmt::format("{} ({}), {}, threads: {}", options.device,
                                   options.instruction_set, options.precision, options.threads)});
  table.Add({"Load", TimeText(measured.load_seconds)});
  table.Add({"First run", TimeText(measured.first_run_seconds)});
  table.Add({"Runs", fmt::format("{} (distinct shapes: {})", measured.latencies.size(),
                                 measured.distinct_shapes)});
  table.Add({"Latency",
             fmt::format("mean {}, min {}, median {}, p95 {}, max {}", TimeText(measured.Mean()),
                         TimeText(measured.Quantile(0)), TimeText(measured.Quantile(0.5)),
                         TimeText(measured.Quantile(0.95)), TimeText(measured.Quantile(1)))});
  table.Add({"Memory", fmt::format("{} after loading, {} at the peak",
                                   BytesText(static_cast<double>(measured.loaded_bytes)),
                                   BytesText(static_cast<double>(measured.peak_bytes)))});
  table.Print();
}

}  // namespace

void Bench(const BenchArguments& arguments) {
  std::vector<ShapeRequest> requests;
  for (const std::string& shape : arguments.shapes) requests.push_back(ParseShapeRequest(shape));

  Measurements measured;
  const Stopwatch loading;
  const Engine engine = Load(arguments.model, arguments.options);
  measured.load_seconds = loading.Seconds();
  measured.loaded_bytes = ResidentBytes("VmRSS:");

  Workload workload(engine.inputs(), std::move(requests), ParseSequences(arguments.sequences),
                    ReadInputFiles(arguments.inputs, engine.inputs()), arguments.seed);
  MeasureRuns(engine, workload, arguments, measured);

  // In runs of its own, so that timing each stage adds nothing to the latency.
  MeanProfile profile(arguments.profile ? Peaks::Measure(engine.options()) : Peaks());
  Trace trace;
  if (arguments.profile || !arguments.trace.empty()) {
    Repeat(arguments, [&] {
      const std::vector<StageProfile> run = engine.Profile(workload.Draw());
      if (arguments.profile) profile.Add(run);
      if (!arguments.trace.empty()) trace.Add(run);
    });
  }
  if (!arguments.trace.empty()) trace.Write(arguments.trace);

  if (arguments.json) {
    Json report = AsJson(engine.options(), measured);
    if (arguments.profile) report["profile"] = profile.AsJson();
    return PrintJson(report);
  }
  if (arguments.profile) {
    profile.Print();
    PrintLine();
  }
  Print(engine.options(), measured);
}

}  // namespace proa::cli
