#include "profile.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <string>

#include "terminal.h"

namespace proa::cli {
namespace {

void Accumulate(Cost& sum, const Cost& part) {
  sum.seconds += part.seconds;
  sum.flops += part.flops;
  sum.bytes += part.bytes;
  sum.floor_seconds += part.floor_seconds;
}

std::string RateText(double amount, double seconds) {
  return amount > 0 && seconds > 0 ? fmt::format("{:.1f}", amount / seconds * 1e-9) : "-";
}

/// The cells under "Time", "Share", "GFLOP/s", "GB/s", "MB" and "To floor", followed by `labels`.
std::vector<std::string> Row(const Cost& cost, const Cost& total,
                             std::initializer_list<std::string> labels) {
  std::vector<std::string> cells = {
      TimeText(cost.seconds),
      fmt::format("{:.1f}%", 100 * cost.seconds / total.seconds),
      RateText(cost.flops, cost.seconds),
      RateText(cost.bytes, cost.seconds),
      fmt::format("{:.2f}", cost.bytes * 1e-6),
      cost.floor_seconds > 0 ? fmt::format("{:.1f}x", cost.seconds / cost.floor_seconds) : "-"};
  cells.insert(cells.end(), labels);
  return cells;
}

std::vector<Cost> SumByKernel(const std::vector<Cost>& stages) {
  std::vector<Cost> kernels;
  for (const Cost& stage : stages) {
    const auto same = std::ranges::find(kernels, stage.stage.kernel,
                                        [](const Cost& sum) { return sum.stage.kernel; });
    if (same == kernels.end()) {
      kernels.push_back(stage);
    } else {
      Accumulate(*same, stage);
    }
  }
  std::ranges::sort(kernels, std::greater(), &Cost::seconds);
  return kernels;
}

}  // namespace

void MeanProfile::Add(const std::vector<StageProfile>& run) {
  ++runs_;
  for (size_t i = 0; i < run.size(); ++i) {
    if (i == sums_.size()) sums_.push_back({{.stage = run[i].stage}});
    Accumulate(sums_[i], {run[i], peaks_.FloorOf(run[i])});
    sums_[i].tasks = runs_ > 1 ? std::min(sums_[i].tasks, run[i].tasks) : run[i].tasks;
    std::vector<Size>& shape = sums_[i].stage.shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] != run[i].stage.shape.at(axis)) shape[axis] = "*";
    }
  }
}

std::vector<Cost> MeanProfile::Means() const {
  std::vector<Cost> means = sums_;
  for (Cost& mean : means) {
    for (double* sum : {&mean.seconds, &mean.flops, &mean.bytes, &mean.floor_seconds})
      *sum /= runs_;
  }
  return means;
}

Json MeanProfile::AsJson() const {
  Json list = Json::array();
  for (const Cost& mean : Means()) {
    list.push_back(ToJson(mean.stage));
    list.back().update({{"seconds", mean.seconds},
                        {"flops", mean.flops},
                        {"bytes", mean.bytes},
                        {"tasks", mean.tasks},
                        {"floor_seconds", mean.floor_seconds}});
  }
  return list;
}

void MeanProfile::Print() const {
  const std::vector<Cost> means = Means();
  Cost total;
  double serial_seconds = 0;
  for (const Cost& mean : means) {
    Accumulate(total, mean);
    if (mean.tasks == 1) serial_seconds += mean.seconds;
  }

  Table stages({">Time", ">Share", ">GFLOP/s", ">GB/s", ">MB", ">To floor", ">Tasks", "Kernel",
                "Shape", "Node", "Operation"});
  for (const Cost& mean : means) {
    const StageInfo& stage = mean.stage;
    stages.Add(Row(mean, total,
                   {std::to_string(mean.tasks), stage.kernel, ShapeText(stage.shape), stage.name,
                    stage.operation}));
  }
  stages.Print();
  PrintLine();

  Table kernels({">Time", ">Share", ">GFLOP/s", ">GB/s", ">MB", ">To floor", "Kernel"});
  for (const Cost& sum : SumByKernel(means)) kernels.Add(Row(sum, total, {sum.stage.kernel}));
  kernels.Add(Row(total, total, {"(all)"}));
  kernels.Print();
  PrintLine(fmt::format("Stages of one task take {:.1f}% of the time.",
                        100 * serial_seconds / total.seconds));
  PrintLine(fmt::format("The floor is at {} GFLOP/s and {} GB/s, measured here.",
                        RateText(peaks_.flops_per_second, 1),
                        RateText(peaks_.bytes_per_second, 1)));
}

}  // namespace proa::cli
