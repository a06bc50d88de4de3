#include "formats/paddle/lite/import.h"

#include "formats/locate.h"
#include "formats/paddle/import.h"
#include "formats/paddle/lite/assemble.h"
#include "formats/paddle/lite/naive.h"
#include "formats/sniff.h"

namespace proa::core::paddle::lite {
namespace {

bool KeepsWeightsApart(const Bytes& model) {
  return Sniff(model.text()) == Content::kPaddleLiteProgram;
}

void ReadWeights(std::string_view name, const Bytes& file, bool combined, Document& document) {
  try {
    // These files have no mark of their own, but start with a small 64-bit number.
    if (file.size == 0 ||
        (file.size >= sizeof(uint64_t) && Cursor(file.text()).Take<uint64_t>() > UINT32_MAX)) {
      Refuse(Sniff(file.text()), "Paddle-Lite weights");
    }
    combined ? ReadNaiveParameters(file, file.text(), document)
             : ReadNaiveParameter(file, document);
  } catch (...) {
    RethrowWithContext(name);
  }
}

void ReadWeightsBeside(const std::filesystem::path& program, Document& document) {
  const std::string combined = WeightsOf(program).filename();
  const auto read = [&](const std::string& name) {
    Require(HasSibling(program, name), "the weights are missing: there is no {} or {} beside it",
            combined, name);
    ReadWeights(name, ReadModelFile(program.parent_path() / name), name == combined, document);
  };
  if (HasSibling(program, combined)) return read(combined);
  for (const std::string& variable : document.blocks[0].persistent) read(variable + ".nb");
}

Model Convert(Document document) {
  auto [program, parameters] = Assemble(std::move(document));
  RequireConvertible(program);
  return paddle::Import(std::move(program), parameters);
}

}  // namespace

Model Import(const Bytes& model, const std::filesystem::path& path) {
  Document document = ReadDocument(model);
  if (KeepsWeightsApart(model)) ReadWeightsBeside(path, document);
  return Convert(std::move(document));
}

Model Import(const Bytes& model, const Bytes& params) {
  Document document = ReadDocument(model);
  if (!KeepsWeightsApart(model)) {
    Require(params.size == 0,
            "this Paddle-Lite model holds its own weights, but params were given");
  } else if (!document.blocks[0].persistent.empty()) {
    Require(params.size > 0, "the weights are missing: give the contents of param.nb as params");
    ReadWeights("the params", params, /*combined=*/true, document);
  }
  return Convert(std::move(document));
}

}  // namespace proa::core::paddle::lite
