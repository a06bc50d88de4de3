#include "base/library.h"

#include <dlfcn.h>

#include "base/check.h"

namespace proa::core {

void* LibrarySymbol(const std::filesystem::path& library, const char* name) {
  // A name without a slash would be looked for in the system's folders.
  void* handle = dlopen((std::filesystem::path(".") / library).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) throw InputError(dlerror());  // NOLINT(concurrency-mt-unsafe): per thread.
  void* symbol = dlsym(handle, name);
  Require<InputError>(symbol != nullptr, "it does not export {}", name);
  return symbol;
}

std::filesystem::path OwnFolder() {
  Dl_info own = {};
  dladdr(reinterpret_cast<void*>(&OwnFolder), &own);
  return std::filesystem::absolute(own.dli_fname).parent_path();
}

}  // namespace proa::core
