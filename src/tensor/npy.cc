#include "tensor/npy.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "base/arithmetic.h"
#include "base/check.h"
#include "base/text.h"

namespace proa::core {
namespace {

static_assert(std::endian::native == std::endian::little);

/// NumPy's type codes, without the byte order.
constexpr std::pair<std::string_view, DType> kTypeCodes[] = {
    {"f2", DType::kFloat16}, {"f4", DType::kFloat32}, {"f8", DType::kFloat64},
    {"i1", DType::kInt8},    {"i2", DType::kInt16},   {"i4", DType::kInt32},
    {"i8", DType::kInt64},   {"u1", DType::kUInt8},   {"u2", DType::kUInt16},
    {"u4", DType::kUInt32},  {"u8", DType::kUInt64},  {"b1", DType::kBool},
};

struct Header {
  DType dtype;
  bool big_endian;
  bool fortran_order;
  Shape shape;
};

/// Reads the Python literal `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header Parse() {
    std::optional<std::string_view> type;
    std::optional<bool> fortran_order;
    std::optional<Shape> shape;
    Expect("{");
    ParseItemsUntil("}", [&] {
      const std::string_view key = ParseString();
      Expect(":");
      if (key == "descr") {
        Require<InputError>(!Accept("["), "structured arrays are not supported");
        type = ParseString();
      } else if (key == "fortran_order") {
        fortran_order = ParseBool();
      } else if (key == "shape") {
        shape = ParseShape();
      } else {
        Fail<InputError>("the header has an unknown key '{}'", key);
      }
    });
    if (!type || !fortran_order || !shape) {
      Fail<InputError>("the header lacks one of 'descr', 'fortran_order' and 'shape'");
    }
    return {ToDType(*type), type->starts_with('>'), *fortran_order, std::move(*shape)};
  }

 private:
  static DType ToDType(std::string_view type) {
    std::string_view code = type;
    if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
    Require<InputError>(!code.starts_with('O'), "object arrays hold pickles, which are never read");
    for (const auto& [known, dtype] : kTypeCodes) {
      if (known == code) return dtype;
    }
    Fail<InputError>("NumPy's type '{}' is not supported", type);
  }

  void SkipSpace() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \n"), rest_.size())); }

  bool Accept(std::string_view token) {
    SkipSpace();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  [[noreturn]] void Reject(std::string_view expected) const {
    Fail<InputError>("the header is damaged: expected {} at \"{}\"", expected, rest_.substr(0, 16));
  }

  void Expect(std::string_view token) {
    if (!Accept(token)) Reject(token);
  }

  /// Items are separated by commas, and the last may have one too.
  void ParseItemsUntil(std::string_view close, const auto& parse_item) {
    while (!Accept(close)) {
      parse_item();
      if (!Accept(",")) return Expect(close);
    }
  }

  std::string_view ParseString() {
    const size_t end = Accept("'")    ? rest_.find('\'')
                       : Accept("\"") ? rest_.find('"')
                                      : std::string_view::npos;
    if (end == std::string_view::npos) Reject("a string");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  bool ParseBool() {
    if (Accept("True")) return true;
    if (Accept("False")) return false;
    Reject("True or False");
  }

  Shape ParseShape() {
    Shape shape;
    Expect("(");
    ParseItemsUntil(")", [&] {
      Require<InputError>(shape.size() < kMaxRank, "the array has more than {} axes", kMaxRank);
      int64_t size = 0;
      const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), size);
      if (error != std::errc() || size < 0) Reject("a size");
      rest_ = {end, rest_.end()};
      Accept("L");  // Python 2 marked its long integers.
      shape.push_back(size);
    });
    return shape;
  }

  std::string_view rest_;
};

/// Removes the first `size` bytes from `file`, and returns them.
std::string_view Take(std::string_view& file, size_t size, std::string_view what) {
  Require<InputError>(size <= file.size(), "cut short: {} needs {} bytes, and {} are left", what,
                      size, file.size());
  const std::string_view taken = file.substr(0, size);
  file.remove_prefix(size);
  return taken;
}

Header TakeHeader(std::string_view& file) {
  Require<InputError>(file.starts_with(kNpyMagic), "not a NumPy array");
  file.remove_prefix(kNpyMagic.size());
  const int version = static_cast<uint8_t>(Take(file, 2, "the version")[0]);
  Require<InputError>(version >= 1 && version <= 3, "version {} of the .npy format is unknown",
                      version);
  const std::string_view field = Take(file, version == 1 ? 2 : 4, "the header's length");
  uint32_t length = 0;
  std::memcpy(&length, field.data(), field.size());
  return HeaderParser(Take(file, length, "the header")).Parse();
}

size_t DataSize(const Header& header) {
  // Empty axes are left out of the product, so that no stride can overflow either.
  auto bytes = static_cast<int64_t>(SizeOf(header.dtype));
  for (const int64_t size : header.shape) {
    Require<InputError>(!__builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes),
                        "shape {} is too large", Listed(header.shape));
  }
  return std::ranges::count(header.shape, 0) > 0 ? 0 : static_cast<size_t>(bytes);
}

Tensor ColumnMajorToRowMajor(const Tensor& tensor) {
  std::vector<int64_t> strides;
  int64_t stride = 1;
  for (const int64_t size : tensor.shape()) {
    strides.push_back(stride);
    stride *= size;
  }
  return Tensor(TensorView(tensor.data(), tensor.dtype(), tensor.shape(), std::move(strides)));
}

std::string TypeString(DType dtype) {
  for (const auto& [code, known] : kTypeCodes) {
    if (known == dtype) return Format("{}{}", SizeOf(dtype) == 1 ? '|' : '<', code);
  }
  Fail<InputError>("NumPy has no type {}", NameOf(dtype));
}

}  // namespace

Tensor ParseNpy(std::string_view file) {
  const Header header = TakeHeader(file);
  const std::string_view data = Take(file, DataSize(header), "the data");

  Tensor tensor(header.dtype, header.shape);
  char* const bytes = static_cast<char*>(tensor.data());
  if (header.dtype == DType::kBool) {
    // A bool that is neither 0 nor 1 is undefined in C++.
    std::ranges::transform(data, bytes, [](char byte) { return static_cast<char>(byte != 0); });
  } else {
    std::ranges::copy(data, bytes);
  }
  if (header.big_endian) {
    const size_t width = SizeOf(header.dtype);
    for (size_t at = 0; at < data.size(); at += width) std::reverse(bytes + at, bytes + at + width);
  }
  return header.fortran_order ? ColumnMajorToRowMajor(tensor) : tensor;
}

std::string SerializeNpy(const TensorView& view) {
  constexpr int64_t kPreambleSize = kNpyMagic.size() + 4;
  constexpr int64_t kDataAlignment = 64;

  std::string header =
      Format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}",
             TypeString(view.dtype()), Join(view.shape()), view.shape().size() == 1 ? "," : "");
  const int64_t length =
      RoundUp(kPreambleSize + std::ssize(header) + 1, kDataAlignment) - kPreambleSize;
  header.resize(static_cast<size_t>(length - 1), ' ');

  const Tensor packed(view);
  std::string file(kNpyMagic);
  file += {1, 0, static_cast<char>(length & 0xFF), static_cast<char>(length >> 8)};
  file += header;
  file += '\n';
  file.append(static_cast<const char*>(packed.data()), packed.bytes());
  return file;
}

}  // namespace proa::core
