#include "formats/sniff.h"

#include <algorithm>

#include "base/check.h"
#include "formats/native/schema.h"

namespace proa::core {
namespace {

using namespace std::string_view_literals;

bool IsAmong(char byte, std::string_view bytes) { return bytes.find(byte) != bytes.npos; }

std::string_view WithoutLeading(std::string_view text, std::string_view bytes) {
  return text.substr(std::min(text.find_first_not_of(bytes), text.size()));
}

/// ModelProto's ir_version, and then the tag of one of its other fields. A lone TensorProto, such
/// as the test data beside a model, starts alike but goes on differently.
bool IsOnnx(std::string_view start) {
  return start.size() > 2 && start[0] == '\x08' &&
         IsAmong(start[2], "\x12\x1a\x22\x28\x32\x3a\x42\x72");
}

/// The tag and length of the first block, and then its idx of 0 and the tag of its parent_idx. The
/// first tag alone is a newline, which a dictionary may start with.
bool IsProgramDesc(std::string_view start) {
  if (!start.starts_with('\x0a')) return false;
  size_t last = 1;
  while (last < start.size() && (static_cast<unsigned char>(start[last]) & 0x80U) != 0) ++last;
  return last < start.size() && start.substr(last + 1).starts_with("\x08\x00\x10"sv);
}

/// A 16-bit format version, and then the converter's release or commit as text.
bool HasPaddleLiteHeader(std::string_view start) {
  constexpr unsigned char kLatestConceivable = 8;
  const auto is_printable = [](char byte) { return byte > ' ' && byte <= '~'; };
  return start.size() > 3 && static_cast<unsigned char>(start[0]) <= kLatestConceivable &&
         start[1] == 0 && std::ranges::all_of(start.substr(2, 2), is_printable);
}

/// A 64-bit count of blocks, and then the first one's idx of 0 and its parent_idx of -1.
bool IsPaddleLiteProgram(std::string_view start) {
  return start.size() > 2 && start.substr(2).starts_with("\0\0\0\0\0\0\0\0\0\0\xff\xff\xff\xff"sv);
}

Content SniffText(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  constexpr std::string_view kBlanks = " \t\r\n";
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) return Content::kUtf16;
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  text = WithoutLeading(text, kBlanks);
  if (text.starts_with("version https://git-lfs")) return Content::kLfsPointer;
  for (const std::string_view tag : {"<!DOCTYPE", "<!doctype", "<html", "<HTML", "<?xml"}) {
    if (text.starts_with(tag)) return Content::kWebPage;
  }
  if (!text.starts_with('{')) return Content::kUnknown;
  const auto mentions = [&](std::string_view key) { return text.find(key) != text.npos; };
  const bool is_pir =
      mentions(R"("base_code")") || (mentions(R"("program")") && mentions(R"("regions")"));
  return is_pir ? Content::kPir : Content::kOtherJson;
}

std::string_view Explanation(Content content) {
  switch (content) {
    case Content::kOnnx: return "it is an ONNX model";
    case Content::kProgramDesc:
    case Content::kPir: return "it is a Paddle program";
    case Content::kProa: return "it is a saved proa engine";
    case Content::kPaddleWeights: return "it holds Paddle weights, without their program";
    case Content::kPaddleLite:
    case Content::kPaddleLiteProgram: return "it is a Paddle-Lite .nb model";
    case Content::kPickle:
      return "it is a Python pickle, such as the training state in a .pdparams file; export the "
             "model for inference first";
    case Content::kLfsPointer: return "it is a Git LFS pointer; fetch it with `git lfs pull`";
    case Content::kWebPage: return "it is an HTML or XML page, as a failed download leaves";
    case Content::kArchive: return "it is an archive; unpack it first";
    case Content::kOtherJson: return "it is JSON, but no whole Paddle program";
    case Content::kUtf16: return "it is text in UTF-16; save it as UTF-8";
    case Content::kEmpty: return "it is empty";
    case Content::kUnknown: break;
  }
  return "its content is of no known format";
}

}  // namespace

Content Sniff(std::string_view file) {
  constexpr size_t kTarMagicOffset = 257;
  const std::string_view start = file.substr(0, kSniffedBytes);
  if (start.empty()) return Content::kEmpty;
  if (start.starts_with(native::kMagic)) return Content::kProa;
  if (IsOnnx(start)) return Content::kOnnx;
  if (IsProgramDesc(start)) return Content::kProgramDesc;
  if (HasPaddleLiteHeader(start)) return Content::kPaddleLite;
  if (IsPaddleLiteProgram(start)) return Content::kPaddleLiteProgram;
  if (start.starts_with("\0\0\0\0"sv)) return Content::kPaddleWeights;
  if (start.size() > 1 && start[0] == '\x80' && IsAmong(start[1], "\2\3\4\5")) {
    return Content::kPickle;
  }
  if (start.starts_with("PK\3\4") || start.starts_with("\x1f\x8b") ||
      start.substr(std::min(kTarMagicOffset, start.size())).starts_with("ustar")) {
    return Content::kArchive;
  }
  return SniffText(start);
}

void Refuse(Content content, std::string_view wanted) {
  Fail("not {}: {}", wanted, Explanation(content));
}

}  // namespace proa::core
