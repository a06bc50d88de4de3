#pragma once

#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <vector>

namespace proa::core {

/// Steps through the fields of a protobuf message without copying it. Where protozero asserts or
/// throws its own exceptions, this throws ModelError.
class ProtoReader {
 public:
  explicit ProtoReader(std::string_view message) : reader_(message.data(), message.size()) {}

  /// Moves to the next field, past the current one's value if that was not read.
  bool Next();
  uint32_t field() const { return reader_.tag(); }

  // At most one of these may be called for each field.
  int64_t Int();
  float Float();
  double Double();
  /// A string or a nested message.
  std::string_view Text();
  /// For repeated fields, packed or not.
  void AppendInts(std::vector<int64_t>& values);
  void AppendFloats(std::vector<double>& values);
  void AppendDoubles(std::vector<double>& values);

 private:
  bool IsPacked() const;
  void BeginValue(protozero::pbf_wire_type expected);

  protozero::pbf_reader reader_;
  bool value_pending_ = false;
};

/// The last value of a string or message field, or nothing.
std::string_view TextField(std::string_view message, uint32_t field);
/// The last value of an integer field, or 0.
int64_t IntField(std::string_view message, uint32_t field);

}  // namespace proa::core
