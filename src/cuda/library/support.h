#pragma once

#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <algorithm>
#include <list>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>

// What the parts of libproa_cuda share. They throw, and the table turns that into a message.

namespace proa::core::cuda {

inline void Check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Otherwise it would be reported again.
  throw std::runtime_error(cudaGetErrorString(status));
}

/// Owns a handle of one of NVIDIA's libraries.
template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

/// The scratch memory that cuBLASLt and cuDNN get. cuBLAS's guide recommends this much for Hopper.
inline constexpr size_t kWorkspaceBytes = 32 << 20;

/// Keeps the values of the keys that were asked for last.
template <class Key, class Value, size_t kCapacity>
class RecentlyUsed {
 public:
  Value& Get(const Key& key, const auto& make) {
    const auto found = std::ranges::find(entries_, key, &Entry::first);
    if (found != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, found);
    } else {
      entries_.emplace_front(key, make());
      if (entries_.size() > kCapacity) entries_.pop_back();
    }
    return entries_.front().second;
  }

 private:
  using Entry = std::pair<Key, Value>;

  std::list<Entry> entries_;
};

/// cuBLASLt and cuDNN are opened by the first call that wants them, since that takes longer than
/// loading most models. They stay open. Null if there is none.
template <class Functions>
const Functions* OpenLibrary(const std::string& name) {
  void* library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  return library != nullptr ? new Functions{library} : nullptr;
}

inline void* SymbolOf(void* library, const char* name) {
  void* symbol = dlsym(library, name);
  if (symbol == nullptr) throw std::runtime_error(std::string("NVIDIA's library lacks ") + name);
  return symbol;
}

/// In a struct with a member `library`: a member that holds its function of that name.
// NOLINTBEGIN(bugprone-macro-parentheses): it declares that name.
#define PROA_IMPORT(name) \
  decltype(&::name) name = reinterpret_cast<decltype(&::name)>(SymbolOf(library, #name))
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace proa::core::cuda
