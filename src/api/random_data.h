#pragma once

#include <map>
#include <random>
#include <string>

#include "base/function_ref.h"
#include "proa/validation.h"

namespace proa::core {

/// Draws tensors for validation. Sizes of one name are equal, and so are the LoDs of ragged tensors
/// whose first size has one name.
class RandomTensors {
 public:
  /// `batch` is the number of sequences in a ragged tensor.
  RandomTensors(uint64_t seed, int64_t batch) : random_(seed), batch_(batch) {}

  void SetSize(const std::string& name, int64_t size) { sizes_.emplace(name, size); }
  /// Makes later tensors agree with a given one.
  void Learn(const TensorInfo& info, const Tensor& tensor);
  int64_t Between(int64_t low, int64_t high) {
    return std::uniform_int_distribution(low, high)(random_);
  }

  /// `new_size` is asked, by axis, for a name that has no size yet.
  Tensor Draw(const std::vector<Size>& shape, const RandomData& data,
              FunctionRef<int64_t(size_t)> new_size);

 private:
  Lod DrawLod(int levels);

  std::mt19937_64 random_;
  int64_t batch_;
  std::map<std::string, int64_t> sizes_;
  std::map<std::string, Lod> lods_;
};

}  // namespace proa::core
