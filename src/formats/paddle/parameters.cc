#include "formats/paddle/parameters.h"

#include <algorithm>
#include <cstring>

#include "formats/paddle/program_desc.h"
#include "formats/sniff.h"
#include "formats/weights.h"
#include "tensor/view.h"

namespace proa::core::paddle {
namespace {

class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  size_t remaining() const { return rest_.size(); }

  std::string_view Take(size_t size) {
    Require(size <= rest_.size(),
            "the file is cut short, or is another model's: {} bytes are needed, and {} are left",
            size, rest_.size());
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  template <class T>
  T Take() {
    const std::string_view bytes = Take(sizeof(T));
    T value;
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }

 private:
  std::string_view rest_;
};

bool Fits(const Shape& stored, const Shape& declared) {
  // Exporters disagree on whether a scalar, or a placeholder with no elements, has an axis.
  const auto is_slight = [](const Shape& shape) {
    return shape.empty() || (shape.size() == 1 && shape[0] <= 1);
  };
  return (is_slight(stored) && is_slight(declared)) ||
         std::ranges::equal(stored, declared, [](int64_t a, int64_t b) { return a == b || b < 0; });
}

void TakeVersion(Cursor& cursor) {
  Require(cursor.Take<uint32_t>() == 0, "the file is damaged: a tensor's header is not valid");
}

Tensor TakeTensor(Cursor& cursor, const Bytes& file, const Variable& declared) {
  Require<UnsupportedError>(declared.dtype.has_value(), "its type is not supported");
  TakeVersion(cursor);
  for (auto levels = cursor.Take<uint64_t>(); levels > 0; --levels) {
    Require<UnsupportedError>(cursor.Take<uint64_t>() == 0, "LoD is not supported");
  }
  TakeVersion(cursor);
  Variable stored;
  ReadTensorDesc(cursor.Take(cursor.Take<uint32_t>()), stored);
  if (!stored.dtype) Fail("the file is damaged: the element type is unknown");
  Require(stored.dtype == declared.dtype && Fits(stored.shape, declared.shape),
          "the file holds {} {} where the program declares {} {}; are these another model's "
          "weights?",
          *stored.dtype, Listed(stored.shape), declared.dtype.value_or(*stored.dtype),
          Listed(declared.shape));
  const std::string_view elements = cursor.Take(StoredSize(*stored.dtype, stored.shape));
  return StoredTensor(file, elements, *stored.dtype, std::move(stored.shape));
}

}  // namespace

std::vector<Tensor> ReadParameters(const Program& program, const Bytes& file) {
  if (program.parameters.empty() && file.size == 0) return {};
  // A file too short to tell is reported as cut, below.
  if (const Content content = Sniff(file.text());
      content != Content::kPaddleWeights && (file.size == 0 || file.text()[0] != 0)) {
    Refuse(content, "Paddle weights");
  }
  Cursor cursor(file.text());
  std::vector<Tensor> tensors;
  for (const VariableId id : program.parameters) {
    const Variable& declared = program.variables[id];
    try {
      tensors.push_back(TakeTensor(cursor, file, declared));
    } catch (...) {
      RethrowWithContext(Format("parameter '{}' ({} of {})", declared.name, tensors.size() + 1,
                                program.parameters.size()));
    }
  }
  Require(cursor.remaining() == 0,
          "{} bytes are left over after the program's {} parameters; are these another model's "
          "weights?",
          cursor.remaining(), tensors.size());
  return tensors;
}

}  // namespace proa::core::paddle
