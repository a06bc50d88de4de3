#include "formats/flatbuffer.h"

#include <flatbuffers/table.h>

#include <utility>

namespace proa::core {
namespace {

void RequireVerified(bool verified) {
  Require(verified, "the file is cut short or damaged: a FlatBuffer does not verify");
}

flatbuffers::voffset_t EntryOf(int field) {
  // A vtable starts with its own size and that of its table.
  return static_cast<flatbuffers::voffset_t>((2 + field) * sizeof(flatbuffers::voffset_t));
}

}  // namespace

class FlatTable::Buffer {
 public:
  explicit Buffer(std::string_view stored)
      : bytes_(CopyBytes(std::as_bytes(std::span(stored)))),
        verifier_(start(), bytes_.size, /*max_depth=*/1, /*max_tables=*/UINT32_MAX),
        allowance_(kMaxReadsPerByte * bytes_.size) {}

  const Bytes& bytes() const { return bytes_; }
  const uint8_t* start() const { return reinterpret_cast<const uint8_t*>(bytes_.data.get()); }
  const flatbuffers::Verifier& verifier() const { return verifier_; }

  const uint8_t* Follow(const uint8_t* offset) const {
    const size_t distance = verifier_.VerifyOffset(offset - start());
    RequireVerified(distance != 0);
    return offset + distance;
  }

  const flatbuffers::Table* TableAt(const uint8_t* table) {
    RequireVerified(verifier_.VerifyTableStart(table) && verifier_.EndTable());
    return reinterpret_cast<const flatbuffers::Table*>(table);
  }

  std::string_view VectorAt(const uint8_t* vector, size_t element_size) {
    RequireVerified(verifier_.VerifyVectorOrString(vector, element_size));
    const size_t size = flatbuffers::ReadScalar<flatbuffers::uoffset_t>(vector) * element_size;
    Require(size <= allowance_, "the file is damaged: its FlatBuffer repeats itself");
    allowance_ -= size;
    return {reinterpret_cast<const char*>(vector + sizeof(flatbuffers::uoffset_t)), size};
  }

 private:
  /// Offsets may share a target, so without a limit a small file could unfold into a huge one.
  static constexpr size_t kMaxReadsPerByte = 16;

  Bytes bytes_;
  flatbuffers::Verifier verifier_;
  size_t allowance_;
};

FlatTable::FlatTable(std::string_view buffer) {
  RequireVerified(!buffer.empty() && buffer.size() < FLATBUFFERS_MAX_BUFFER_SIZE);
  buffer_ = std::make_shared<Buffer>(buffer);
  table_ = buffer_->TableAt(buffer_->Follow(buffer_->start()));
}

FlatTable::FlatTable(std::shared_ptr<Buffer> buffer, const uint8_t* start)
    : buffer_(std::move(buffer)), table_(start != nullptr ? buffer_->TableAt(start) : nullptr) {}

const Bytes& FlatTable::buffer() const { return buffer_->bytes(); }

std::string_view FlatTable::Scalar(int field, size_t size) const {
  const flatbuffers::voffset_t offset =
      table_ != nullptr ? table_->GetOptionalFieldOffset(EntryOf(field)) : 0;
  if (offset == 0) return {};
  const auto* start = reinterpret_cast<const uint8_t*>(table_);
  RequireVerified(buffer_->verifier().VerifyFieldStruct(start, offset, size, size));
  return {reinterpret_cast<const char*>(start + offset), size};
}

const uint8_t* FlatTable::Target(int field) const {
  const std::string_view offset = Scalar(field, sizeof(flatbuffers::uoffset_t));
  if (offset.empty()) return nullptr;
  return buffer_->Follow(reinterpret_cast<const uint8_t*>(offset.data()));
}

std::vector<const uint8_t*> FlatTable::Targets(int field) const {
  const std::string_view offsets = Elements(field, sizeof(flatbuffers::uoffset_t));
  std::vector<const uint8_t*> targets;
  for (size_t at = 0; at < offsets.size(); at += sizeof(flatbuffers::uoffset_t)) {
    targets.push_back(buffer_->Follow(reinterpret_cast<const uint8_t*>(&offsets[at])));
  }
  return targets;
}

std::string_view FlatTable::Elements(int field, size_t element_size) const {
  const uint8_t* vector = Target(field);
  return vector != nullptr ? buffer_->VectorAt(vector, element_size) : std::string_view();
}

std::vector<std::string_view> FlatTable::Texts(int field) const {
  std::vector<std::string_view> texts;
  for (const uint8_t* text : Targets(field)) texts.push_back(buffer_->VectorAt(text, 1));
  return texts;
}

FlatTable FlatTable::Table(int field) const { return {buffer_, Target(field)}; }

std::vector<FlatTable> FlatTable::Tables(int field) const {
  std::vector<FlatTable> tables;
  for (const uint8_t* table : Targets(field)) tables.push_back(FlatTable(buffer_, table));
  return tables;
}

}  // namespace proa::core
