#include "input_files.h"

#include <algorithm>
#include <filesystem>
#include <system_error>
#include <utility>
#include <vector>

#include "commands.h"
#include "proa/error.h"
#include "proa/tensor_file.h"

namespace proa::cli {
namespace {

Tensors ReadAs(const std::string& name, const std::string& path) {
  const Tensors file = ReadTensors(path);
  if (file.size() != 1) {
    throw InputError(path + " holds " + std::to_string(file.size()) + " tensors, and input '" +
                     name + "' takes one");
  }
  return Tensors({{name, file[size_t{0}]}});
}

Tensors ReadArgument(const std::string& argument, std::span<const TensorInfo> inputs) {
  const size_t equals = argument.find('=');
  std::error_code ignored;
  if (equals != std::string::npos && !std::filesystem::exists(argument, ignored)) {
    return ReadAs(argument.substr(0, equals), argument.substr(equals + 1));
  }
  if (inputs.size() == 1 && argument.ends_with(".npy")) return ReadAs(inputs[0].name, argument);
  // Paddle's own files may leave the names out, and then go by the model's order.
  std::vector<NamedTensor> tensors;
  for (const auto& [name, tensor] : ReadTensors(argument)) {
    const bool is_by_order = name.empty() && tensors.size() < inputs.size();
    tensors.push_back({is_by_order ? inputs[tensors.size()].name : name, tensor});
  }
  return Tensors(std::move(tensors));
}

}  // namespace

Tensors ReadInputFiles(std::span<const std::string> arguments, std::span<const TensorInfo> inputs) {
  std::vector<NamedTensor> tensors;
  for (const std::string& argument : arguments) {
    for (const NamedTensor& tensor : ReadArgument(argument, inputs)) {
      if (std::ranges::count(tensors, tensor.name, &NamedTensor::name) > 0) {
        throw UsageError("input '" + tensor.name + "' is given twice");
      }
      tensors.push_back(tensor);
    }
  }
  return Tensors(std::move(tensors));
}

}  // namespace proa::cli
