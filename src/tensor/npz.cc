#include "tensor/npz.h"

#include <miniz.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "base/check.h"
#include "base/limits.h"
#include "tensor/npy.h"

namespace proa::core {
namespace {

constexpr std::string_view kSuffix = ".npy";

/// Owns miniz's state, for reading or for writing.
struct Archive : mz_zip_archive {
  Archive() : mz_zip_archive{} {}
  Archive(const Archive&) = delete;
  Archive& operator=(const Archive&) = delete;
  ~Archive() { mz_zip_end(this); }

  void Check(mz_bool succeeded, std::string_view failure) {
    if (succeeded) return;
    const mz_zip_error error = mz_zip_get_last_error(this);
    Require<LimitError>(error != MZ_ZIP_ALLOC_FAILED, "out of memory");
    Fail<InputError>("{} ({})", failure, mz_zip_get_error_string(error));
  }
};

std::string MemberName(Archive& archive, mz_uint index) {
  const mz_uint size_with_null = mz_zip_reader_get_filename(&archive, index, nullptr, 0);
  archive.Check(size_with_null > 0, "the archive is damaged");
  std::string name(size_with_null - 1, '\0');
  mz_zip_reader_get_filename(&archive, index, name.data(), size_with_null);
  return name;
}

mz_zip_archive_file_stat MemberAt(Archive& archive, mz_uint index) {
  mz_zip_archive_file_stat member;
  archive.Check(mz_zip_reader_file_stat(&archive, index, &member), "an entry is damaged");
  return member;
}

uint64_t UnpackedBytes(Archive& archive) {
  uint64_t bytes = 0;
  for (mz_uint index = 0; index < mz_zip_reader_get_num_files(&archive); ++index)
    bytes += std::min<uint64_t>(MemberAt(archive, index).m_uncomp_size, UINT64_MAX - bytes);
  return bytes;
}

/// `unread` counts the archive's bytes that no member has claimed yet. With deflate's best ratio,
/// it bounds the memory that a small file can ask for, even if its members overlap.
Tensor ReadMember(Archive& archive, mz_uint index, uint64_t& unread) {
  constexpr uint64_t kBestDeflateRatio = 1032;

  const mz_zip_archive_file_stat member = MemberAt(archive, index);
  Require<InputError>(
      member.m_comp_size <= unread &&
          member.m_uncomp_size <= member.m_comp_size * (member.m_method ? kBestDeflateRatio : 1),
      "it claims {} bytes, more than the archive can hold", member.m_uncomp_size);
  unread -= member.m_comp_size;

  const size_t size = member.m_uncomp_size;
  const auto contents = std::make_unique_for_overwrite<char[]>(size);
  archive.Check(mz_zip_reader_extract_to_mem(&archive, index, contents.get(), size, 0),
                "it cannot be unpacked");
  return ParseNpy({contents.get(), size});
}

/// miniz refuses to write a name that starts with '/', as ONNX's often do and NumPy's may. Such a
/// name is written with a stand-in, and this puts the slash back in both of its headers.
void RestoreLeadingSlashes(std::string& file, std::span<const NamedView> tensors,
                           std::span<const size_t> local_headers, size_t directory) {
  constexpr size_t kNameInLocalHeader = 30;
  constexpr size_t kNameInEntry = 46;
  constexpr size_t kLengthsInEntry = 28;

  size_t entry = directory;
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (tensors[i].name.starts_with('/')) {
      file[local_headers[i] + kNameInLocalHeader] = '/';
      file[entry + kNameInEntry] = '/';
    }
    uint16_t lengths[3];  // Of the name, the extra field and the comment.
    std::memcpy(lengths, &file[entry + kLengthsInEntry], sizeof(lengths));
    entry += kNameInEntry + lengths[0] + lengths[1] + lengths[2];
  }
}

}  // namespace

Tensors ParseNpz(std::string_view file) {
  Archive archive;
  archive.Check(mz_zip_reader_init_mem(&archive, file.data(), file.size(), 0),
                "the archive is cut short or damaged");
  std::vector<NamedTensor> tensors;
  std::set<std::string> names;
  RequireWithin(Limit::kUnzippedBytes, "it unpacks to", UnpackedBytes(archive), "bytes");
  uint64_t unread = file.size();
  for (mz_uint index = 0; index < mz_zip_reader_get_num_files(&archive); ++index) {
    std::string name = MemberName(archive, index);
    if (name.ends_with(kSuffix)) name.resize(name.size() - kSuffix.size());
    Require<InputError>(names.insert(name).second, "two arrays are named '{}'", name);
    try {
      tensors.push_back({name, ReadMember(archive, index, unread)});
    } catch (...) {
      RethrowWithContext(Format("array '{}'", name));
    }
  }
  return Tensors(std::move(tensors));
}

std::string SerializeNpz(std::span<const NamedView> tensors) {
  Archive archive;
  archive.Check(mz_zip_writer_init_heap(&archive, 0, 0), "cannot start an archive");
  std::set<std::string_view> names;
  std::vector<size_t> local_headers;
  for (const auto& [name, view] : tensors) {
    Require<InputError>(names.insert(name).second, "two tensors are named '{}'", name);
    Require<InputError>(name.find('\0') == std::string_view::npos,
                        "a tensor's name holds a null character");
    std::string member = Format("{}{}", name, kSuffix);
    if (member.starts_with('/')) member[0] = '_';
    local_headers.push_back(archive.m_archive_size);
    try {
      const std::string array = SerializeNpy(view.dense());
      archive.Check(mz_zip_writer_add_mem(&archive, member.c_str(), array.data(), array.size(),
                                          MZ_NO_COMPRESSION),
                    "cannot be added to the archive");
    } catch (...) {
      RethrowWithContext(Format("tensor '{}'", name));
    }
  }

  const size_t directory = archive.m_archive_size;
  void* data = nullptr;
  size_t size = 0;
  archive.Check(mz_zip_writer_finalize_heap_archive(&archive, &data, &size),
                "cannot finish the archive");
  const std::unique_ptr<void, decltype(&mz_free)> owner(data, mz_free);
  std::string file(static_cast<const char*>(data), size);
  RestoreLeadingSlashes(file, tensors, local_headers, directory);
  return file;
}

}  // namespace proa::core
