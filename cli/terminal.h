#pragma once

// Text for people. A model's names are untrusted, so all that is printed here is escaped first.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "proa/engine.h"

namespace proa::cli {

/// Aligned columns under a row of titles.
class Table {
 public:
  /// A title that starts with '>' aligns its column to the right. With empty titles, the table has
  /// no title row.
  explicit Table(std::vector<std::string> titles);

  void Add(std::vector<std::string> cells);
  void Print() const;

 private:
  std::vector<bool> right_aligned_;
  std::vector<std::vector<std::string>> rows_;
};

void PrintLine(std::string_view text = {});

/// Prints indented words, wrapped into lines.
void PrintWords(std::span<const std::string> words);

void PrintError(std::string_view message);

/// Throws if standard output did not take all that was printed.
void FlushOutput();

/// As in "[batch, 3, 48]".
std::string ShapeText(std::span<const Size> shape);
std::string ShapeText(const Shape& shape);

/// As in "4.5 MiB".
std::string BytesText(double bytes);

/// As in "12.345 ms".
std::string TimeText(double seconds);

}  // namespace proa::cli
