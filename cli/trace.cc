#include "trace.h"

#include <algorithm>
#include <cmath>

#include "proa/tensor_file.h"

namespace proa::cli {
namespace {

/// Whole numbers, so that a slice ends exactly with its last part.
int64_t NanosecondsOf(std::span<const StageProfile> stages) {
  int64_t total = 0;
  for (const StageProfile& stage : stages) total += std::llround(stage.seconds * 1e9);
  return total;
}

}  // namespace

void Trace::AddSlice(const std::string& name, std::span<const StageProfile> stages, Json details) {
  events_.push_back({{"name", name},
                     {"ph", "X"},
                     {"pid", 1},
                     {"tid", 1},
                     {"ts", static_cast<double>(nanoseconds_) / 1e3},
                     {"dur", static_cast<double>(NanosecondsOf(stages)) / 1e3},
                     {"args", std::move(details)}});
}

void Trace::Add(const std::vector<StageProfile>& run) {
  constexpr int kMostRuns = 100;
  if (runs_ == kMostRuns) return;
  AddSlice("run", run, {{"number", runs_++}});
  for (auto stage = run.begin(); stage != run.end(); ++stage) {
    if (stage->stage.pipelined && (stage == run.begin() || !stage[-1].stage.pipelined)) {
      const auto last = std::find_if(stage, run.end(),
                                     [](const StageProfile& own) { return !own.stage.pipelined; });
      AddSlice("pipeline", {stage, last + 1});
    }
    Json details = ToJson(stage->stage);
    details.update({{"flops", stage->flops}, {"bytes", stage->bytes}});
    AddSlice(stage->stage.operation, {stage, 1}, std::move(details));
    nanoseconds_ += NanosecondsOf({stage, 1});
  }
}

void Trace::Write(const std::string& path) const {
  const std::string text = TextOf({{"traceEvents", events_}}, -1);
  WriteFile(path, std::as_bytes(std::span(text)));
}

}  // namespace proa::cli
