#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "formats/cursor.h"

namespace flatbuffers {
class Table;
}

namespace proa::core {

/// A table of a FlatBuffer, whose fields are numbered as its schema orders them. Each is verified
/// as it is read, and one that is out of bounds is a ModelError. An absent one is zero or empty.
class FlatTable {
 public:
  /// The root of a buffer. It is copied, since the library needs it aligned.
  explicit FlatTable(std::string_view buffer);

  /// The copy, which every view of a field points into.
  const Bytes& buffer() const;

  template <class T>
  T Number(int field) const {
    const std::string_view stored = Scalar(field, sizeof(T));
    return stored.empty() ? T{} : Cursor(stored).Take<T>();
  }

  /// The bytes of a vector of numbers.
  std::string_view Elements(int field, size_t element_size) const;
  std::string_view Text(int field) const { return Elements(field, 1); }
  std::vector<std::string_view> Texts(int field) const;
  FlatTable Table(int field) const;
  std::vector<FlatTable> Tables(int field) const;

 private:
  class Buffer;

  FlatTable(std::shared_ptr<Buffer> buffer, const uint8_t* start);

  std::string_view Scalar(int field, size_t size) const;
  /// What a field points to. Null if it is absent.
  const uint8_t* Target(int field) const;
  /// What each element of a vector points to.
  std::vector<const uint8_t*> Targets(int field) const;

  std::shared_ptr<Buffer> buffer_;
  /// Null for a table that is absent.
  const flatbuffers::Table* table_ = nullptr;
};

}  // namespace proa::core
