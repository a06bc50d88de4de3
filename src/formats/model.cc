#include "formats/model.h"

#include "base/function_ref.h"
#include "formats/locate.h"
#include "formats/native/native.h"
#include "formats/onnx/import.h"
#include "formats/paddle/import.h"
#include "formats/paddle/lite/import.h"
#include "formats/paddle/parameters.h"
#include "formats/paddle/pir.h"
#include "formats/paddle/pir_signatures.h"
#include "formats/paddle/program_desc.h"
#include "formats/sniff.h"

namespace proa::core {
namespace {

/// A file's contents, and what errors call it.
struct Source {
  std::string name;
  Bytes bytes;
  /// Empty for a model in memory.
  std::filesystem::path path = {};
};

auto Within(const Source& source, const auto& read) {
  try {
    return read();
  } catch (...) {
    RethrowWithContext(source.name);
  }
}

paddle::Program ReadProgram(std::string_view file) {
  const Content content = Sniff(file);
  if (!IsModel(content)) Refuse(content, "a Paddle or ONNX model");
  paddle::Program program =
      content == Content::kPir ? paddle::ReadPir(file) : paddle::ReadProgramDesc(file);
  paddle::RequireConvertible(program);
  return program;
}

/// The weights are fetched last, so that a model that could not run anyway says so first.
Model Read(const Source& model,
           FunctionRef<std::vector<Tensor>(const paddle::Program&)> fetch_weights) {
  if (Sniff(model.bytes.text()) == Content::kProa) {
    return Within(model, [&] { return native::Read(model.bytes); });
  }
  if (Sniff(model.bytes.text()) == Content::kOnnx) {
    return Within(model, [&] { return onnx::Import(model.bytes, model.path); });
  }
  paddle::Program program = Within(model, [&] { return ReadProgram(model.bytes.text()); });
  const std::vector<Tensor> parameters = fetch_weights(program);
  return Within(model, [&] { return paddle::Import(std::move(program), parameters); });
}

std::vector<Tensor> WeightsIn(const Source& weights, const paddle::Program& program) {
  return Within(weights, [&] { return paddle::ReadParameters(program, weights.bytes); });
}

std::vector<Tensor> WeightsBeside(const std::filesystem::path& file,
                                  const paddle::Program& program) {
  const std::filesystem::path weights = WeightsOf(file);
  std::error_code ignored;
  if (std::filesystem::exists(weights, ignored)) {
    return WeightsIn({weights.string(), ReadModelFile(weights)}, program);
  }
  const auto has_own_file = [&](paddle::VariableId id) {
    const std::string& name = program.variables[id].name;
    return HasSibling(file, name.substr(0, name.find('/')));
  };
  if (program.parameters.empty() || std::ranges::any_of(program.parameters, has_own_file)) {
    return Within({file.string()}, [&] { return paddle::ReadSeparateParameters(program, file); });
  }
  if (const auto pair = SolePairBeside(file))
    return WeightsIn({pair->weights.string(), ReadModelFile(pair->weights)}, program);
  Fail("{}: the weights are missing: there is no file {}", file.string(), weights.string());
}

/// Runs a whole read, so that even running out of memory between its steps is a proa::Error.
Model Guarded(std::string_view name, FunctionRef<Model()> read) {
  try {
    return read();
  } catch (const Error&) {
    throw;
  } catch (...) {
    RethrowWithContext(name);
  }
}

}  // namespace

Model ReadModel(const std::filesystem::path& path) {
  return Guarded(path.native(), [&] {
    const std::filesystem::path file = LocateModel(path);
    const Source source = {file.string(), ReadModelFile(file), file};
    if (IsPaddleLite(Sniff(source.bytes.text()))) {
      return Within(source, [&] { return paddle::lite::Import(source.bytes, file); });
    }
    return Read(source,
                [&](const paddle::Program& program) { return WeightsBeside(file, program); });
  });
}

Model ReadModel(std::span<const std::byte> model, std::span<const std::byte> params) {
  return Guarded("the model in memory", [&] {
    const Source source = {"the model in memory", CopyBytes(model)};
    Require(params.empty() || Sniff(source.bytes.text()) != Content::kOnnx,
            "{}: an ONNX model holds its own weights, but params were given", source.name);
    if (IsPaddleLite(Sniff(source.bytes.text()))) {
      return Within(source, [&] { return paddle::lite::Import(source.bytes, CopyBytes(params)); });
    }
    return Read(source, [&](const paddle::Program& program) {
      Require(!params.empty() || program.parameters.empty(),
              "{}: the weights are missing: give the contents of the .pdiparams file as params",
              source.name);
      return WeightsIn({"the params in memory", CopyBytes(params)}, program);
    });
  });
}

std::map<std::string, std::vector<std::string>> ConvertibleOperators() {
  return {{"onnx", onnx::Operators()},
          {"paddle", paddle::Operators()},
          {"pir", paddle::PirOperators()}};
}

}  // namespace proa::core
