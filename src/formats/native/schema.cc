#include "formats/native/schema.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstddef>

namespace proa::core::native {

uint64_t ChecksumOf(std::string_view file) {
  file.remove_prefix(offsetof(Header, file_size));
  return XXH3_64bits(file.data(), file.size());
}

}  // namespace proa::core::native
