#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "proa/engine.h"
#include "proa/validation.h"

namespace proa::cli {

/// A command line that is wrong whatever the files hold.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct CommonArguments {
  std::string model;
  Options options;
  bool json = false;
};

struct InspectArguments : CommonArguments {
  bool plan = false;
};

struct RunArguments : CommonArguments {
  std::vector<std::string> inputs;
  std::string output;
  std::optional<double> timeout;
};

struct ValidateArguments : CommonArguments {
  std::vector<std::string> shapes;
  std::vector<std::string> inputs;
  std::vector<std::string> expected;
  std::optional<double> tolerance;
  uint64_t seed = 0;
};

struct BuildArguments : CommonArguments {
  std::string output;
};

struct BenchArguments : CommonArguments {
  std::vector<std::string> shapes;
  std::string sequences = "1";
  std::vector<std::string> inputs;
  /// If given, it takes the place of `seconds`.
  std::optional<int64_t> runs;
  double seconds = 2;
  uint64_t seed = 0;
  bool profile = false;
  std::string trace;
};

void Inspect(const InspectArguments& arguments);
void Run(const RunArguments& arguments);
void Bench(const BenchArguments& arguments);
/// Throws if the validation fails.
void Validate(const ValidateArguments& arguments);
void Build(const BuildArguments& arguments);
void Ops(bool json);

}  // namespace proa::cli
