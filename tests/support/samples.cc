#include "support/samples.h"

#include <protozero/pbf_writer.hpp>

#include "base/check.h"

namespace proa::core::samples {
namespace {

// A protobuf message is the concatenation of its fields.

std::string Text(uint32_t field, const std::string& value) {
  std::string bytes;
  protozero::pbf_writer(bytes).add_string(field, value);
  return bytes;
}

std::string Ints(uint32_t field, const std::vector<int64_t>& values) {
  std::string bytes;
  for (const int64_t value : values) protozero::pbf_writer(bytes).add_int64(field, value);
  return bytes;
}

std::string Int(uint32_t field, int64_t value) { return Ints(field, {value}); }

std::string Floats(size_t count) {
  const std::vector<float> values(count, 0.5F);
  return {reinterpret_cast<const char*>(values.data()), count * sizeof(float)};
}

std::string Step(size_t index) { return Format("y{}", index); }

std::string TensorDesc(const Shape& shape) { return Int(1, 5) + Ints(2, shape); }

std::string PaddleVariable(const std::string& name, const Shape& shape, bool persistable) {
  const std::string type = Int(1, 7) + Text(3, Text(1, TensorDesc(shape)));
  return Text(3, Text(1, name) + Text(2, type) + Int(3, persistable ? 1 : 0));
}

std::string PaddleSlot(uint32_t field, const std::string& slot, const std::string& variable) {
  return Text(field, Text(1, slot) + Text(2, variable));
}

std::string PaddleOp(const std::string& type, const std::string& x, const std::string& out,
                     const std::string& more = "") {
  return Text(4, PaddleSlot(1, "X", x) + more + PaddleSlot(2, "Out", out) + Text(3, type));
}

std::string PirValue(size_t id, std::string_view shape) {
  return Format(R"({{"%":{},"TT":{{"#":"0.t_dtensor","D":[{{"#":"0.t_f32"}},{},"NCHW",[],0]}}}})",
                id, shape);
}

std::string PirOp(std::string_view name, std::string_view operands, size_t result,
                  std::string_view attributes = "") {
  return Format(R"(,{{"#":"1.{}","A":[{}],"I":[{}],"O":[{}]}})", name, attributes, operands,
                PirValue(result, "[-1,3]"));
}

}  // namespace

std::string Onnx(const Names& activations, const Shape& claimed_weights) {
  std::string graph = Text(1, Text(1, "x") + Text(1, "w") + Text(2, Step(0)) + Text(4, "Add"));
  for (size_t i = 0; i < activations.size(); ++i) {
    graph += Text(1, Text(1, Step(i)) + Text(2, Step(i + 1)) + Text(4, activations[i]));
  }
  graph += Text(5, Ints(1, claimed_weights) + Int(2, 1) + Text(8, "w") + Text(9, Floats(3)));
  const std::string shape = Text(1, Text(2, "n")) + Text(1, Int(1, 3));
  graph += Text(11, Text(1, "x") + Text(2, Text(1, Int(1, 1) + Text(2, shape))));
  graph += Text(12, Text(1, Step(activations.size())));
  return Int(1, 8) + Text(7, graph) + Text(8, Int(2, 13));
}

std::string ProgramDesc(const Names& activations) {
  std::string block = Int(1, 0) + Int(2, -1);
  block += PaddleVariable("w", {3}, true) + PaddleVariable("x", {-1, 3}, false);
  block += PaddleOp("feed", "feed", "x");
  block += PaddleOp("elementwise_add", "x", Step(0), PaddleSlot(1, "Y", "w"));
  for (size_t i = 0; i < activations.size(); ++i) {
    block += PaddleOp(activations[i], Step(i), Step(i + 1));
  }
  return Text(1, block + PaddleOp("fetch", Step(activations.size()), "fetch"));
}

std::string Pir(const Names& activations) {
  std::string ops =
      Format(R"({{"#":"p","A":[0,1,1,"w"],"O":{},"OA":[1,0,1]}})", PirValue(1, "[3]"));
  ops += PirOp("data", "", 2, R"({"N":"name","AT":{"#":"0.a_str","D":"x"}})");
  ops += PirOp("add", R"({"%":2},{"%":1})", 3);
  size_t last = 3;
  for (const std::string& name : activations) {
    ops += PirOp(name, Format(R"({{"%":{}}})", last), last + 1);
    ++last;
  }
  ops +=
      PirOp("fetch", Format(R"({{"%":{}}})", last), last + 1,
            R"({"N":"name","AT":{"#":"0.a_str","D":"y"}},{"N":"col","AT":{"#":"0.a_i32","D":0}})");
  return R"({"base_code":{"magic":"pir","trainable":true,"version":1},)"
         R"("program":{"regions":[{"#":"region_0","blocks":[{"#":"block_0","args":[],"ops":[)" +
         ops + "]}]}]}}";
}

std::string Weights(const Shape& shape, size_t count) {
  const std::string descriptor = TensorDesc(shape);
  std::string header(20, '\0');
  header[16] = static_cast<char>(descriptor.size());
  return header + descriptor + Floats(count);
}

Model Read(std::string_view model, std::string_view params) {
  return ReadModel(std::as_bytes(std::span(model)), std::as_bytes(std::span(params)));
}

}  // namespace proa::core::samples
