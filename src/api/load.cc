#include "api/compile.h"
#include "api/edges.h"
#include "base/processor.h"

namespace proa {

using namespace core;

Engine Load(const std::filesystem::path& path, const Options& options) {
  const Options resolved = Resolved(options);
  const ScopedFloatMode mode;
  Model model = ReadModel(path);
  try {
    return Compile(WithEdges(std::move(model), resolved), resolved);
  } catch (...) {
    RethrowWithContext(path.string());
  }
}

Engine LoadFromMemory(std::span<const std::byte> model, std::span<const std::byte> params,
                      const Options& options) {
  const Options resolved = Resolved(options);
  const ScopedFloatMode mode;
  return Compile(WithEdges(ReadModel(model, params), resolved), resolved);
}

}  // namespace proa
