#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <locale>
#include <random>
#include <system_error>

#include "base/check.h"
#include "base/memory.h"

namespace proa::core {
namespace {

int Open(const std::filesystem::path& path, int flags) {
  return open(path.c_str(), flags | O_CLOEXEC, 0666);
}

/// An open file whose failures are reported under the name that the user gave.
class File {
 public:
  /// Takes the result of Open.
  File(int descriptor, const std::filesystem::path& name) : name_(name), descriptor_(descriptor) {
    Check(descriptor_);
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { close(descriptor_); }

  int descriptor() const { return descriptor_; }

  size_t Check(ssize_t result) const {
    if (result < 0) throw std::system_error(errno, std::generic_category(), name_.native());
    return result;
  }

 private:
  const std::filesystem::path& name_;
  int descriptor_;
};

}  // namespace

Bytes CopyBytes(std::span<const std::byte> bytes) {
  const auto data = std::static_pointer_cast<std::byte>(AllocateAligned(bytes.size()));
  std::ranges::copy(bytes, data.get());
  return {data, bytes.size()};
}

std::string ExtensionOf(const std::filesystem::path& path) {
  std::string extension = path.extension();
  for (char& letter : extension) letter = std::tolower(letter, std::locale::classic());
  return extension;
}

Bytes ReadFile(const std::filesystem::path& path, size_t limit, size_t offset) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const File file(Open(path, O_RDONLY | O_NONBLOCK), path);
  struct stat status = {};
  file.Check(fstat(file.descriptor(), &status));
  if (!S_ISREG(status.st_mode)) {
    throw std::system_error(S_ISDIR(status.st_mode) ? EISDIR : EINVAL, std::generic_category(),
                            path.string() + " is not a regular file");
  }
  const auto whole = static_cast<size_t>(status.st_size);
  const size_t size = std::min(whole - std::min(whole, offset), limit);
  const auto data = std::static_pointer_cast<std::byte>(AllocateAligned(size));
  size_t done = 0;
  while (done < size) {
    const size_t count =
        file.Check(pread(file.descriptor(), data.get() + done, size - done, offset + done));
    if (count == 0) break;
    done += count;
  }
  return {data, done};
}

void WriteFileAtomically(const std::filesystem::path& path, std::span<const std::byte> contents) {
  const std::filesystem::path temporary =
      path.parent_path() / Format(".proa-{:08x}.tmp", std::random_device()());
  // A file with no name vanishes if the process is killed. NFS cannot make one, and only /proc
  // can give it a name.
  const int unnamed = access("/proc/self/fd", X_OK) == 0
                          ? Open(path.parent_path() / ".", O_WRONLY | O_TMPFILE)
                          : -1;
  const File file(unnamed >= 0 ? unnamed : Open(temporary, O_WRONLY | O_CREAT | O_EXCL), path);
  try {
    while (!contents.empty()) {
      contents =
          contents.subspan(file.Check(write(file.descriptor(), contents.data(), contents.size())));
    }
    file.Check(fsync(file.descriptor()));
    if (unnamed >= 0) {
      file.Check(linkat(AT_FDCWD, Format("/proc/self/fd/{}", unnamed).c_str(), AT_FDCWD,
                        temporary.c_str(), AT_SYMLINK_FOLLOW));
    }
    file.Check(rename(temporary.c_str(), path.c_str()));
  } catch (...) {
    unlink(temporary.c_str());
    throw;
  }
}

}  // namespace proa::core
