#pragma once

#include <filesystem>
#include <string_view>
#include <unordered_map>

#include "base/file.h"
#include "proa/tensor.h"

namespace proa::core::onnx {

/// The dtype of a TensorProto.DataType. Throws UnsupportedError if proa has none.
DType ElementType(int64_t code);

/// Decodes the TensorProtos of one model. Each is decoded once, however often it is asked for,
/// since a tensor may take over the memory that it was stored in.
class TensorReader {
 public:
  /// `path` is empty for a model in memory.
  TensorReader(Bytes file, std::filesystem::path path)
      : file_(std::move(file)), path_(std::move(path)) {}

  /// `message` lies within the file.
  const NamedTensor& Read(std::string_view message);

 private:
  Bytes file_;
  std::filesystem::path path_;
  std::unordered_map<const char*, NamedTensor> decoded_;
};

}  // namespace proa::core::onnx
