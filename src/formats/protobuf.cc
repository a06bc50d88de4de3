#include "formats/protobuf.h"

#include <cstring>

#include "base/check.h"

namespace proa::core {
namespace {

using Wire = protozero::pbf_wire_type;

auto Guarded(const auto& read) {
  try {
    return read();
  } catch (const protozero::end_of_buffer_exception&) {
    Fail("the file is cut short or damaged: a field runs past the end of its message");
  } catch (const protozero::exception&) {
    Fail("the file is damaged: it is not valid protobuf");
  }
}

template <class T>
void AppendPacked(std::string_view bytes, std::vector<double>& values) {
  Require(bytes.size() % sizeof(T) == 0, "the file is damaged: a list ends inside a number");
  for (size_t at = 0; at < bytes.size(); at += sizeof(T)) {
    T value;
    std::memcpy(&value, bytes.data() + at, sizeof(T));
    values.push_back(value);
  }
}

}  // namespace

bool ProtoReader::Next() {
  return Guarded([&] {
    if (value_pending_) reader_.skip();
    value_pending_ = reader_.next();
    return value_pending_;
  });
}

bool ProtoReader::IsPacked() const { return reader_.wire_type() == Wire::length_delimited; }

void ProtoReader::BeginValue(Wire expected) {
  Require(reader_.wire_type() == expected, "the file is damaged: field {} has the wrong type",
          field());
  value_pending_ = false;
}

int64_t ProtoReader::Int() {
  BeginValue(Wire::varint);
  return Guarded([&] { return reader_.get_int64(); });
}

float ProtoReader::Float() {
  BeginValue(Wire::fixed32);
  return Guarded([&] { return reader_.get_float(); });
}

double ProtoReader::Double() {
  BeginValue(Wire::fixed64);
  return Guarded([&] { return reader_.get_double(); });
}

std::string_view ProtoReader::Text() {
  BeginValue(Wire::length_delimited);
  const protozero::data_view view = Guarded([&] { return reader_.get_view(); });
  return {view.data(), view.size()};
}

void ProtoReader::AppendInts(std::vector<int64_t>& values) {
  if (!IsPacked()) return values.push_back(Int());
  const std::string_view bytes = Text();
  const char* const end = bytes.data() + bytes.size();
  Guarded([&] {
    for (const char* at = bytes.data(); at != end;) {
      values.push_back(static_cast<int64_t>(protozero::decode_varint(&at, end)));
    }
  });
}

void ProtoReader::AppendFloats(std::vector<double>& values) {
  if (!IsPacked()) return values.push_back(Float());
  AppendPacked<float>(Text(), values);
}

void ProtoReader::AppendDoubles(std::vector<double>& values) {
  if (!IsPacked()) return values.push_back(Double());
  AppendPacked<double>(Text(), values);
}

std::string_view TextField(std::string_view message, uint32_t field) {
  std::string_view value;
  for (ProtoReader reader(message); reader.Next();) {
    if (reader.field() == field) value = reader.Text();
  }
  return value;
}

int64_t IntField(std::string_view message, uint32_t field) {
  int64_t value = 0;
  for (ProtoReader reader(message); reader.Next();) {
    if (reader.field() == field) value = reader.Int();
  }
  return value;
}

}  // namespace proa::core
