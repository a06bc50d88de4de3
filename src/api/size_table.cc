#include "api/size_table.h"

#include <cctype>
#include <charconv>

namespace proa::core {
namespace {

using Names = std::map<std::string, Dim, std::less<>>;

class Formula {
 public:
  Formula(std::string_view text, const Names& names) : text_(text), rest_(text), names_(names) {}

  Dim Read() {
    constexpr size_t kLongest = 4096;  // This also bounds the recursion.
    Require<LimitError>(text_.size() <= kLongest, "a size's formula is longer than {}", kLongest);
    Dim size = Sum();
    Expect(Rest().empty(), "an operator");
    return size;
  }

 private:
  std::string_view Rest() {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    return rest_;
  }

  bool Skip(std::string_view word) {
    if (!Rest().starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  void Expect(bool found, std::string_view wanted) {
    Require(found, "the size '{}' needs {} at '{}'", text_, wanted, rest_);
  }

  Dim Sum() {
    for (Dim sum = Term();;) {
      if (Skip("+")) {
        sum = sum + Term();
      } else if (Skip("-")) {
        sum = sum - Term();
      } else {
        return sum;
      }
    }
  }

  Dim Term() {
    for (Dim product = Factor();;) {
      if (Skip("*")) {
        product = product * Factor();
      } else if (Skip("//") || Skip("/")) {
        const Dim divisor = Factor();
        product = FloorDiv(product, divisor);
      } else {
        return product;
      }
    }
  }

  Dim SumUpTo(std::string_view end) {
    Dim sum = Sum();
    Expect(Skip(end), Format("'{}'", end));
    return sum;
  }

  Dim Factor() {
    if (Skip("-")) return Dim(0) - Factor();
    if (Skip("(") || Skip("floor(")) return SumUpTo(")");
    for (const auto& [opening, combine] :
         {std::pair{"min(", &Min}, {"max(", &Max}, {"broadcast(", &BroadcastSize}}) {
      if (!Skip(opening)) continue;
      const Dim first = SumUpTo(",");
      return combine(first, SumUpTo(")"));
    }
    const std::string_view word = rest_.substr(0, rest_.find_first_of(" +-*/(),"));
    int64_t number = 0;
    const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
    const auto named = names_.find(word);
    Expect(named != names_.end() || (error == std::errc() && end == word.end()),
           "an integer, or a name that an input has declared,");
    rest_.remove_prefix(word.size());
    return named != names_.end() ? named->second : number;
  }

  std::string_view text_;
  std::string_view rest_;
  const Names& names_;
};

void LearnSymbols(const Dim& dim, Names& names) {
  for (const Dim::Term& term : dim.terms()) {
    for (const auto& atom : term.factors) {
      if (atom->kind == Atom::Kind::kSymbol)
        names.try_emplace(atom->name, Dim::Sum(0, {{1, {atom}}}));
      LearnSymbols(atom->a, names);
      LearnSymbols(atom->b, names);
    }
  }
}

}  // namespace

Size SizeTable::Show(const Dim& dim) {
  if (dim.constant()) return dim.offset();
  const auto [entry, is_new] = known_.try_emplace(ToString(dim), dim);
  if (is_new) LearnSymbols(dim, known_);
  return entry->first;
}

TensorInfo SizeTable::Show(const TensorType& type) {
  TensorInfo info = {.dtype = type.dtype};
  for (const Dim& dim : type.shape) info.shape.push_back(Show(dim));
  return info;
}

const Dim* SizeTable::Find(const std::string& text) const {
  const auto found = known_.find(text);
  return found != known_.end() ? &found->second : nullptr;
}

Dim SizeTable::Read(const Size& size) const {
  const auto* text = std::get_if<std::string>(&size);
  if (text == nullptr) return std::get<int64_t>(size);
  const Dim* shown = Find(*text);
  return shown != nullptr ? *shown : Formula(*text, known_).Read();
}

Dims SizeTable::Read(const std::vector<Size>& sizes) const {
  Dims dims;
  for (const Size& size : sizes) dims.push_back(Read(size));
  return dims;
}

}  // namespace proa::core
