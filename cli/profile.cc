#include "profile.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <string>

#include "terminal.h"

namespace proa::cli {
namespace {

void Accumulate(StageProfile& sum, const StageProfile& part) {
  sum.seconds += part.seconds;
  sum.flops += part.flops;
  sum.bytes += part.bytes;
}

std::string RateText(double amount, double seconds) {
  return amount > 0 && seconds > 0 ? fmt::format("{:.1f}", amount / seconds * 1e-9) : "-";
}

/// The cells under "Time", "Share", "GFLOP/s" and "GB/s", followed by `labels`.
std::vector<std::string> Row(const StageProfile& cost, const StageProfile& total,
                             std::initializer_list<std::string> labels) {
  std::vector<std::string> cells = {
      TimeText(cost.seconds), fmt::format("{:.1f}%", 100 * cost.seconds / total.seconds),
      RateText(cost.flops, cost.seconds), RateText(cost.bytes, cost.seconds)};
  cells.insert(cells.end(), labels);
  return cells;
}

std::vector<StageProfile> SumByKernel(const std::vector<StageProfile>& stages) {
  std::vector<StageProfile> kernels;
  for (const StageProfile& stage : stages) {
    const auto same = std::ranges::find(kernels, stage.stage.kernel,
                                        [](const StageProfile& sum) { return sum.stage.kernel; });
    if (same == kernels.end()) {
      kernels.push_back(stage);
    } else {
      Accumulate(*same, stage);
    }
  }
  std::ranges::sort(kernels, std::greater(), &StageProfile::seconds);
  return kernels;
}

}  // namespace

void MeanProfile::Add(const std::vector<StageProfile>& run) {
  ++runs_;
  for (size_t i = 0; i < run.size(); ++i) {
    if (i == sums_.size()) sums_.push_back({.stage = run[i].stage});
    Accumulate(sums_[i], run[i]);
    std::vector<Size>& shape = sums_[i].stage.shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] != run[i].stage.shape.at(axis)) shape[axis] = "*";
    }
  }
}

std::vector<StageProfile> MeanProfile::Means() const {
  std::vector<StageProfile> means;
  for (const auto& [stage, seconds, flops, bytes] : sums_) {
    means.push_back({stage, seconds / runs_, flops / runs_, bytes / runs_});
  }
  return means;
}

Json MeanProfile::AsJson() const {
  Json list = Json::array();
  for (const auto& [stage, seconds, flops, bytes] : Means()) {
    list.push_back(ToJson(stage));
    list.back().update({{"seconds", seconds}, {"flops", flops}, {"bytes", bytes}});
  }
  return list;
}

void MeanProfile::Print() const {
  const std::vector<StageProfile> means = Means();
  StageProfile total;
  for (const StageProfile& mean : means) Accumulate(total, mean);

  Table stages({">Time", ">Share", ">GFLOP/s", ">GB/s", "Kernel", "Shape", "Node", "Operation"});
  for (const StageProfile& mean : means) {
    const StageInfo& stage = mean.stage;
    stages.Add(
        Row(mean, total, {stage.kernel, ShapeText(stage.shape), stage.name, stage.operation}));
  }
  stages.Print();
  PrintLine();

  Table kernels({">Time", ">Share", ">GFLOP/s", ">GB/s", "Kernel"});
  for (const StageProfile& sum : SumByKernel(means))
    kernels.Add(Row(sum, total, {sum.stage.kernel}));
  kernels.Add(Row(total, total, {"(all)"}));
  kernels.Print();
}

}  // namespace proa::cli
