#include "api/compile.h"
#include "api/edges.h"
#include "base/processor.h"

namespace proa {

using namespace core;

Engine Load(const std::filesystem::path& path, const Options& options) try {
  const Options resolved = Resolved(options);
  const ScopedFloatMode mode;
  Model model = ReadModel(path);
  try {
    return Compile(WithEdges(std::move(model), resolved), resolved);
  } catch (...) {
    RethrowWithContext(path.native());
  }
} catch (const std::bad_alloc&) {
  RethrowWithContext(path.native());
}

Engine LoadFromMemory(std::span<const std::byte> model, std::span<const std::byte> params,
                      const Options& options) try {
  const Options resolved = Resolved(options);
  const ScopedFloatMode mode;
  return Compile(WithEdges(ReadModel(model, params), resolved), resolved);
} catch (const std::bad_alloc&) {
  RethrowWithContext("the model in memory");
}

}  // namespace proa
