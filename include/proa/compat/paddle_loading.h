#pragma once

#include <fstream>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>

#include "../c_api.h"

// The C API's loaders, with owners and exceptions. Programs have no need of these.

namespace paddle_infer {
namespace detail {

inline void Check(ProaError* error, const std::string& context = "") {
  const std::unique_ptr<ProaError, void (*)(ProaError*)> owner(error, proa_error_free);
  if (error != nullptr) throw std::runtime_error(context + proa_error_message(error));
}

inline std::shared_ptr<ProaEngine> LoadPath(const std::string& path, const ProaOptions& options) {
  ProaEngine* engine = nullptr;
  Check(proa_load(path.c_str(), &options, &engine));
  return {engine, proa_engine_free};
}

inline std::shared_ptr<ProaEngine> LoadBuffers(const std::string& program,
                                               const std::string& params,
                                               const ProaOptions& options,
                                               const std::string& context = "") {
  ProaEngine* engine = nullptr;
  Check(proa_load_from_memory(program.data(), program.size(), params.data(), params.size(),
                              &options, &engine),
        context);
  return {engine, proa_engine_free};
}

inline std::string Contents(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error(path + ": the file cannot be opened");
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

inline std::shared_ptr<ProaEngine> LoadFiles(const std::string& program, const std::string& params,
                                             const ProaOptions& options) {
  const std::string weights_of_stem = program + "/" + params + ".pdiparams";
  if (std::ifstream(weights_of_stem)) return LoadPath(weights_of_stem, options);
  // The weights may have any name, so a path to the program would not find them.
  return LoadBuffers(Contents(program), Contents(params), options,
                     program + " with " + params + ": ");
}

}  // namespace detail
}  // namespace paddle_infer
