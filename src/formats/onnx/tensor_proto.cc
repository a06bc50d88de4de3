#include "formats/onnx/tensor_proto.h"

#include "formats/onnx/external_data.h"
#include "formats/protobuf.h"
#include "formats/weights.h"
#include "tensor/elements.h"

namespace proa::core::onnx {
namespace {

/// A tensor's elements are in one of the last four.
struct TensorProto {
  std::string_view name;
  int64_t element_type = 0;
  Shape shape;
  bool is_external = false;
  ExternalData external;
  std::string_view raw;
  std::vector<int64_t> integers;
  std::vector<double> floats;
};

void ReadEntry(std::string_view message, ExternalData& external) {
  enum Field { kKey = 1, kValue };
  const std::string_view key = TextField(message, kKey);
  if (key == "location") external.location = TextField(message, kValue);
  if (key == "offset") external.offset = TextField(message, kValue);
  if (key == "length") external.length = TextField(message, kValue);
}

TensorProto Parse(std::string_view message) {
  enum Field {
    kDims = 1,
    kDataType,
    kFloatData = 4,
    kInt32Data,
    kInt64Data = 7,
    kName,
    kRawData,
    kDoubleData,
    kUInt64Data,
    kExternalData = 13,
    kDataLocation,
  };
  TensorProto proto;
  for (ProtoReader reader(message); reader.Next();) {
    switch (reader.field()) {
      case kDims: reader.AppendInts(proto.shape); break;
      case kDataType: proto.element_type = reader.Int(); break;
      case kFloatData: reader.AppendFloats(proto.floats); break;
      case kDoubleData: reader.AppendDoubles(proto.floats); break;
      case kInt32Data:
      case kInt64Data:
      case kUInt64Data: reader.AppendInts(proto.integers); break;
      case kName: proto.name = reader.Text(); break;
      case kRawData: proto.raw = reader.Text(); break;
      case kExternalData: ReadEntry(reader.Text(), proto.external); break;
      case kDataLocation: proto.is_external = reader.Int() != 0; break;
      default: break;
    }
  }
  return proto;
}

template <class T>
Tensor FromList(const std::vector<T>& values, DType dtype, const Shape& shape) {
  const size_t count = StoredSize(dtype, shape) / SizeOf(dtype);
  Require(values.size() == count, "the shape {} has {} elements, but {} are stored", Listed(shape),
          count, values.size());
  return Converted(TensorOf(values, shape), dtype);
}

Tensor Decode(const Bytes& file, const std::filesystem::path& path, const TensorProto& proto) {
  const DType dtype = ElementType(proto.element_type);
  if (proto.is_external) {
    const Bytes stored = ReadExternalData(path, proto.external, StoredSize(dtype, proto.shape));
    return StoredTensor(stored, stored.text(), dtype, proto.shape);
  }
  if (proto.floats.empty() && proto.integers.empty()) {
    return StoredTensor(file, proto.raw, dtype, proto.shape);
  }
  if (dtype == DType::kFloat16 || dtype == DType::kBFloat16) {
    // The list holds their bits.
    const Tensor bits = FromList(proto.integers, DType::kUInt16, proto.shape);
    return Tensor(TensorView(bits.data(), dtype, proto.shape));
  }
  return IsFloat(dtype) ? FromList(proto.floats, dtype, proto.shape)
                        : FromList(proto.integers, dtype, proto.shape);
}

}  // namespace

DType ElementType(int64_t code) {
  switch (code) {
    case 1: return DType::kFloat32;
    case 2: return DType::kUInt8;
    case 3: return DType::kInt8;
    case 4: return DType::kUInt16;
    case 5: return DType::kInt16;
    case 6: return DType::kInt32;
    case 7: return DType::kInt64;
    case 8: Fail<UnsupportedError>("tensors of strings are not supported");
    case 9: return DType::kBool;
    case 10: return DType::kFloat16;
    case 11: return DType::kFloat64;
    case 12: return DType::kUInt32;
    case 13: return DType::kUInt64;
    case 16: return DType::kBFloat16;
    default: Fail<UnsupportedError>("ONNX element type {} is not supported", code);
  }
}

const NamedTensor& TensorReader::Read(std::string_view message) {
  if (const auto found = decoded_.find(message.data()); found != decoded_.end())
    return found->second;
  const TensorProto proto = Parse(message);
  try {
    NamedTensor tensor = {std::string(proto.name), Decode(file_, path_, proto)};
    return decoded_.emplace(message.data(), std::move(tensor)).first->second;
  } catch (...) {
    RethrowWithContext(Format("tensor '{}'", proto.name));
  }
}

}  // namespace proa::core::onnx
