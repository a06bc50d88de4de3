#include "formats/paddle/parameters.h"

#include <algorithm>

#include <system_error>
#include "formats/cursor.h"
#include "formats/locate.h"
#include "formats/paddle/program_desc.h"
#include "formats/sniff.h"
#include "formats/weights.h"
#include "tensor/view.h"

namespace proa::core::paddle {
namespace {

bool Fits(Shape stored, Shape declared) {
  const auto agree = [&] {
    return std::ranges::equal(stored, declared,
                              [](int64_t a, int64_t b) { return a == b || b < 0; });
  };
  if (agree()) return true;
  // Exporters disagree on whether a scalar or a list of scales has axes of size 1, and on whether a
  // placeholder with no elements has an axis.
  for (Shape* shape : {&stored, &declared}) {
    std::erase(*shape, 1);
    if (*shape == Shape{0}) shape->clear();
  }
  return agree();
}

void TakeVersion(Cursor& cursor) {
  Require(cursor.Take<uint32_t>() == 0, "the file is damaged: a tensor's header is not valid");
}

Tensor TakeTensor(Cursor& cursor, const Bytes& file, const Variable& declared) {
  Require<UnsupportedError>(declared.dtype.has_value(), "its type is not supported");
  TakeVersion(cursor);
  for (auto levels = cursor.Take<uint64_t>(); levels > 0; --levels) {
    Require<UnsupportedError>(cursor.Take<uint64_t>() == 0,
                              "a parameter with a LoD is not supported");
  }
  TakeVersion(cursor);
  Variable stored;
  ReadTensorDesc(cursor.Take(cursor.Take<uint32_t>()), stored);
  if (!stored.dtype) Fail("the file is damaged: the element type is unknown");
  // Paddle's quantizers store integers without changing the declaration.
  const bool is_quantized = declared.dtype == DType::kFloat32 &&
                            (stored.dtype == DType::kInt8 || stored.dtype == DType::kInt16);
  Require((stored.dtype == declared.dtype || is_quantized) && Fits(stored.shape, declared.shape),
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
  Cursor cursor(file.text(), "another model's");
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

std::vector<Tensor> ReadSeparateParameters(const Program& program,
                                           const std::filesystem::path& file) {
  const auto read = [&](const Variable& declared) {
    try {
      const Bytes bytes = ReadFile(FileOfModel(file, declared.name));
      Cursor cursor(bytes.text());
      Tensor tensor = TakeTensor(cursor, bytes, declared);
      Require(cursor.remaining() == 0, "{} bytes are left over", cursor.remaining());
      return tensor;
    } catch (const std::system_error& error) {
      throw ModelError(error.code().message());
    }
  };
  std::vector<Tensor> tensors;
  for (const VariableId id : program.parameters) {
    try {
      tensors.push_back(read(program.variables[id]));
    } catch (...) {
      RethrowWithContext(Format("the file of parameter '{}'", program.variables[id].name));
    }
  }
  return tensors;
}

}  // namespace proa::core::paddle
