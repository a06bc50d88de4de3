#include "workload.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <optional>
#include <string_view>
#include <utility>
#include <variant>

#include "commands.h"
#include "proa/error.h"
#include "terminal.h"

namespace proa::cli {
namespace {

std::optional<int64_t> ParseSize(std::string_view text) {
  int64_t size = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), size);
  if (error != std::errc() || end != text.end() || size < 0) return std::nullopt;
  return size;
}

std::optional<SizeRange> ParseRange(std::string_view text) {
  const size_t dash = text.find('-');
  const std::optional low = ParseSize(text.substr(0, dash));
  const std::optional high =
      dash == std::string_view::npos ? low : ParseSize(text.substr(dash + 1));
  if (!low || !high || *low > *high) return std::nullopt;
  return SizeRange{*low, *high};
}

const TensorInfo& FindInput(std::span<const TensorInfo> inputs, const std::string& name) {
  if (name.empty() && inputs.size() == 1) return inputs[0];
  std::vector<std::string_view> names;
  for (const TensorInfo& input : inputs) {
    if (input.name == name) return input;
    names.push_back(input.name);
  }
  if (name.empty()) {
    throw UsageError(
        fmt::format("--shape must name one of the inputs: {}", fmt::join(names, ", ")));
  }
  throw InputError(
      fmt::format("the model has no input '{}'; its inputs are {}", name, fmt::join(names, ", ")));
}

/// Floats are positive, which suits both pixels and scale factors. Integers are 1, which is valid
/// as an index, a mask and a size alike.
void Fill(Tensor& tensor, std::mt19937_64& random) {
  std::uniform_real_distribution<float> unit(0.01F, 1);
  // A random mantissa under the exponent of 0.5.
  const auto half_to_one = [&](uint64_t exponent, int mantissa_bits) {
    return static_cast<uint16_t>(exponent << mantissa_bits | random() >> (64 - mantissa_bits));
  };
  switch (tensor.dtype()) {
    case DType::kFloat32:
      for (float& value : tensor.values<float>()) value = unit(random);
      break;
    case DType::kFloat64:
      for (double& value : tensor.values<double>()) value = unit(random);
      break;
    case DType::kFloat16:
      for (Float16& value : tensor.values<Float16>()) value.bits = half_to_one(14, 10);
      break;
    case DType::kBFloat16:
      for (BFloat16& value : tensor.values<BFloat16>()) value.bits = half_to_one(126, 7);
      break;
    default:
      // Little-endian, the low bytes of a 1 are a 1 of any width.
      constexpr uint64_t kOne = 1;
      const size_t width = SizeOf(tensor.dtype());
      for (size_t at = 0; at < tensor.bytes(); at += width) {
        std::memcpy(static_cast<std::byte*>(tensor.data()) + at, &kOne, width);
      }
  }
}

}  // namespace

ShapeRequest ParseShapeRequest(const std::string& argument) {
  ShapeRequest request;
  std::string_view sizes = argument;
  if (const size_t equals = sizes.rfind('='); equals != std::string_view::npos) {
    request.input = sizes.substr(0, equals);
    sizes.remove_prefix(equals + 1);
  }
  for (size_t start = 0; start <= sizes.size();) {
    const std::string_view item = sizes.substr(start, sizes.find(',', start) - start);
    const std::optional range = ParseRange(item);
    if (!range) {
      throw UsageError(fmt::format(
          "--shape {}: '{}' is not a size such as 48 or a range such as 1-6", argument, item));
    }
    request.sizes.push_back(*range);
    start += item.size() + 1;
  }
  return request;
}

SizeRange ParseSequences(const std::string& argument) {
  const std::optional range = ParseRange(argument);
  if (range && range->low > 0) return *range;
  throw UsageError(
      fmt::format("--sequences {} is not a count such as 8 or a range such as 1-64", argument));
}

Workload::Workload(std::span<const TensorInfo> inputs, std::vector<ShapeRequest> requests,
                   SizeRange sequences, Tensors given, uint64_t seed)
    : given_(std::move(given)), sequences_(sequences), random_(seed) {
  // A given tensor is a request for exactly its shape.
  for (const auto& [name, tensor] : given_) {
    ShapeRequest& request = requests.emplace_back(ShapeRequest{.input = name});
    for (const int64_t size : tensor.shape()) request.sizes.push_back({size, size});
  }
  std::map<std::string, std::vector<size_t>> requested;
  for (const ShapeRequest& request : requests) {
    const TensorInfo& input = FindInput(inputs, request.input);
    if (requested.contains(input.name)) {
      throw UsageError(fmt::format("input '{}' is given twice", input.name));
    }
    requested[input.name] = Constrain(input, request.sizes);
  }

  for (const TensorInfo& input : inputs) {
    if (std::ranges::count(given_, input.name, &NamedTensor::name) > 0) continue;
    std::vector axes = requested.contains(input.name) ? requested[input.name] : DeclaredAxes(input);
    Shape largest;
    for (const size_t axis : axes) largest.push_back(ranges_[axis].high);
    Tensor values(input.dtype, std::move(largest));
    Fill(values, random_);
    generated_.push_back({input.name, std::move(axes), std::move(values), Lod(input.lod_level)});
  }
}

std::vector<NamedView> Workload::Draw() {
  std::vector<int64_t> sizes;
  for (const auto [low, high] : ranges_) {
    sizes.push_back(std::uniform_int_distribution(low, high)(random_));
  }
  std::vector<NamedView> views = given_.Views();
  const int64_t sequences = std::uniform_int_distribution(sequences_.low, sequences_.high)(random_);
  for (auto& [name, axes, values, lod] : generated_) {
    Shape shape;
    for (const size_t axis : axes) shape.push_back(sizes[axis]);
    for (std::vector<int64_t>& offsets : lod) {
      const int64_t total = &offsets == &lod.back() && !shape.empty() ? shape[0] : sequences;
      offsets.resize(sequences + 1);
      for (int64_t i = 0; i <= sequences; ++i) offsets[i] = total * i / sequences;
    }
    views.push_back({name, TensorView(values.data(), values.dtype(), std::move(shape))
                               .WithLod({lod.begin(), lod.end()})});
  }
  return views;
}

std::vector<size_t> Workload::Constrain(const TensorInfo& input, std::span<const SizeRange> sizes) {
  if (sizes.size() != input.shape.size()) {
    throw InputError(fmt::format("input '{}' has rank {}, with shape {}, but got {} sizes",
                                 input.name, input.shape.size(), ShapeText(input.shape),
                                 sizes.size()));
  }
  std::vector<size_t> axes;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    // Whether a declared size may be changed is for the engine to say.
    const auto* name = std::get_if<std::string>(&input.shape[axis]);
    if (name == nullptr) {
      axes.push_back(AddRange(sizes[axis]));
      continue;
    }
    if (!range_of_name_.contains(*name)) range_of_name_[*name] = AddRange(sizes[axis]);
    axes.push_back(range_of_name_[*name]);
    SizeRange& shared = ranges_[axes.back()];
    shared = {std::max(shared.low, sizes[axis].low), std::min(shared.high, sizes[axis].high)};
    if (shared.low > shared.high) {
      throw InputError(fmt::format("input '{}': axis {} is '{}', which is given another size too",
                                   input.name, axis, *name));
    }
  }
  return axes;
}

std::vector<size_t> Workload::DeclaredAxes(const TensorInfo& input) {
  std::vector<size_t> axes;
  for (const Size& size : input.shape) {
    if (const auto* fixed = std::get_if<int64_t>(&size)) {
      axes.push_back(AddRange({*fixed, *fixed}));
      continue;
    }
    const auto shared = range_of_name_.find(std::get<std::string>(size));
    if (shared == range_of_name_.end()) {
      throw UsageError(
          fmt::format("input '{0}' has shape {1}; give its sizes with --shape {0}=SIZES",
                      input.name, ShapeText(input.shape)));
    }
    axes.push_back(shared->second);
  }
  return axes;
}

size_t Workload::AddRange(SizeRange range) {
  ranges_.push_back(range);
  return ranges_.size() - 1;
}

}  // namespace proa::cli
