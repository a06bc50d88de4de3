#include "api/random_data.h"

#include <cmath>

#include "tensor/elements.h"

namespace proa::core {

void RandomTensors::Learn(const TensorInfo& info, const Tensor& tensor) {
  for (size_t axis = 0; axis < std::min(info.shape.size(), tensor.shape().size()); ++axis) {
    const auto* name = std::get_if<std::string>(&info.shape[axis]);
    if (name != nullptr) SetSize(*name, tensor.shape()[axis]);
    if (name != nullptr && axis == 0 && !tensor.lod().empty()) lods_.emplace(*name, tensor.lod());
  }
}

Lod RandomTensors::DrawLod(int levels) {
  constexpr int64_t kLongest = 6;
  Lod lod;
  for (int64_t count = batch_; std::ssize(lod) < levels; count = lod.back().back()) {
    std::vector<int64_t>& offsets = lod.emplace_back(1, 0);
    while (std::ssize(offsets) <= count) offsets.push_back(offsets.back() + Between(1, kLongest));
  }
  return lod;
}

Tensor RandomTensors::Draw(const std::vector<Size>& shape, const RandomData& data,
                           FunctionRef<int64_t(size_t)> new_size) {
  Lod lod;
  Shape sizes;
  for (const Size& size : shape) {
    const auto* name = std::get_if<std::string>(&size);
    if (sizes.empty() && data.lod_level > 0) {
      Require<InputError>(name != nullptr, "the first size of a ragged tensor must have a name");
      lod = lods_.try_emplace(*name, DrawLod(data.lod_level)).first->second;
      sizes.push_back(sizes_[*name] = lod.back().back());
    } else if (name != nullptr) {
      if (!sizes_.contains(*name)) sizes_[*name] = new_size(sizes.size());
      sizes.push_back(sizes_[*name]);
    } else {
      sizes.push_back(std::get<int64_t>(size));
    }
  }
  Tensor values(DType::kFloat64, std::move(sizes));
  Require<InputError>(data.low <= data.high, "the range of random data is empty");
  std::uniform_real_distribution uniform(data.low, data.high);
  for (double& value : values.values<double>()) {
    value = IsFloat(data.dtype) ? uniform(random_) : std::floor(uniform(random_));
  }
  return Converted(values, data.dtype).WithLod(std::move(lod));
}

}  // namespace proa::core
