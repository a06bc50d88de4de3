#include "terminal.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <utility>
#include <variant>

namespace proa::cli {
namespace {

/// Spells out control characters and invalid UTF-8, which a terminal might obey.
std::string Escaped(std::string_view text) {
  const std::string quoted = fmt::format("{:?}", text);
  std::string escaped;
  for (size_t i = 1; i + 1 < quoted.size(); ++i) {
    // Outside a string literal, quotes and backslashes need no escape.
    if (quoted[i] == '\\' && (quoted[i + 1] == '"' || quoted[i + 1] == '\\')) ++i;
    escaped += quoted[i];
  }
  return escaped;
}

}  // namespace

Table::Table(std::vector<std::string> titles) {
  for (std::string& title : titles) {
    right_aligned_.push_back(title.starts_with('>'));
    if (right_aligned_.back()) title.erase(0, 1);
  }
  if (!titles.front().empty()) Add(std::move(titles));
}

void Table::Add(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = Escaped(cell);
  rows_.push_back(std::move(cells));
}

void Table::Print() const {
  std::vector<size_t> widths(right_aligned_.size());
  for (const auto& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows_) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      line += right_aligned_[i] ? fmt::format("{:>{}}  ", row[i], widths[i])
                                : fmt::format("{:<{}}  ", row[i], widths[i]);
    }
    line.erase(line.find_last_not_of(' ') + 1);
    fmt::println("{}", line);
  }
}

void PrintLine(std::string_view text) { fmt::println("{}", Escaped(text)); }

void PrintWords(std::span<const std::string> words) {
  constexpr size_t kLineWidth = 100;
  std::string line;
  for (const std::string& word : words) {
    if (!line.empty() && line.size() + word.size() >= kLineWidth) {
      PrintLine(std::exchange(line, {}));
    }
    line += (line.empty() ? "  " : " ") + word;
  }
  PrintLine(line);
}

void PrintError(std::string_view message) {
  // Unlike fmt::print, this cannot throw for a closed stream, where no one is left to tell.
  std::fputs(fmt::format("proa: {}\n", Escaped(message)).c_str(), stderr);
}

void FlushOutput() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw fmt::system_error(errno, "cannot write to standard output");
  }
}

std::string ShapeText(std::span<const Size> shape) {
  std::vector<std::string> sizes;
  for (const Size& size : shape) {
    sizes.push_back(std::visit([](const auto& value) { return fmt::to_string(value); }, size));
  }
  return fmt::format("[{}]", fmt::join(sizes, ", "));
}

std::string ShapeText(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

std::string BytesText(double bytes) {
  constexpr double kKibibyte = 1024;
  constexpr double kMebibyte = kKibibyte * kKibibyte;
  return bytes < kMebibyte ? fmt::format("{:.1f} KiB", bytes / kKibibyte)
                           : fmt::format("{:.1f} MiB", bytes / kMebibyte);
}

std::string TimeText(double seconds) { return fmt::format("{:.3f} ms", seconds * 1e3); }

}  // namespace proa::cli
