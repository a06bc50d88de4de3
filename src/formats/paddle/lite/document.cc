#include "formats/paddle/lite/document.h"

#include "formats/paddle/lite/flat.h"
#include "formats/paddle/lite/naive.h"
#include "formats/sniff.h"
#include "formats/weights.h"

namespace proa::core::paddle::lite {
namespace {

enum MetaVersion { kNaive, kOneFlatBuffer, kFlatBufferPerParameter };

Document ReadWithHeader(const Bytes& file) {
  constexpr size_t kConverterVersionBytes = 16;
  Cursor cursor(file.text());
  const auto meta_version = cursor.Take<uint16_t>();
  Require<UnsupportedError>(meta_version <= kFlatBufferPerParameter,
                            "Paddle-Lite's meta version {} is not supported, only 0, 1 and 2",
                            meta_version);
  cursor.Take(kConverterVersionBytes);
  const std::string_view program = cursor.Take(cursor.Take<uint64_t>());
  const std::string_view parameters = cursor.Take(cursor.remaining());

  Document document = meta_version == kNaive ? ReadNaiveProgram(program) : ReadFlatProgram(program);
  if (meta_version == kNaive) ReadNaiveParameters(file, parameters, document);
  if (meta_version == kOneFlatBuffer) ReadFlatParameters(parameters, document);
  if (meta_version == kFlatBufferPerParameter) ReadStreamedParameters(parameters, document);
  return document;
}

}  // namespace

Document ReadDocument(const Bytes& file) {
  Document document = Sniff(file.text()) == Content::kPaddleLite ? ReadWithHeader(file)
                                                                 : ReadNaiveProgram(file.text());
  Require(!document.blocks.empty(), "the file is damaged: its program has no blocks");
  return document;
}

void AddParameter(Document& document, std::string_view name, std::optional<DType> dtype,
                  Shape shape, const Bytes& file, std::string_view stored) {
  try {
    if (!dtype) Fail<UnsupportedError>("its element type is not supported");
    // What is stored is a tensor's buffer, which does not shrink with the tensor.
    stored = stored.substr(0, StoredSize(*dtype, shape));
    document.parameters.insert_or_assign(std::string(name),
                                         StoredTensor(file, stored, *dtype, std::move(shape)));
  } catch (...) {
    RethrowWithContext(Format("parameter '{}'", name));
  }
}

}  // namespace proa::core::paddle::lite
