// Einstein summation, as transposes, sums and matrix products. The operands are contracted in
// pairs, from the left.

#include <algorithm>

#include "ops/compose_indexing.h"
#include "ops/compose_math.h"

namespace proa::core::compose {
namespace {

constexpr std::string_view kEllipsis = "...";
/// The axes that an ellipsis stands for take their labels from the end of this.
constexpr std::string_view kUnnamed = "01234567";
static_assert(kUnnamed.size() == kMaxRank);

/// A tensor, and a character for each of its axes.
struct Term {
  Value value;
  std::string labels;

  int64_t AxisOf(char label) const { return static_cast<int64_t>(labels.find(label)); }
  Dims SizesOf(std::string_view some) const {
    Dims sizes;
    for (const char label : some) sizes.push_back(value.dim(AxisOf(label)));
    return sizes;
  }
};

bool Has(std::string_view labels, char label) { return labels.find(label) != std::string::npos; }

std::string Among(std::string labels, std::string_view others) {
  std::erase_if(labels, [&](char label) { return !Has(others, label); });
  return labels;
}

std::string Without(std::string labels, std::string_view others) {
  std::erase_if(labels, [&](char label) { return Has(others, label); });
  return labels;
}

/// The labels of one subscript, with `unnamed` of them for its ellipsis.
std::string Labels(std::string_view subscript, int64_t unnamed) {
  std::string labels(subscript);
  const size_t ellipsis = labels.find(kEllipsis);
  if (ellipsis != std::string::npos) labels.erase(ellipsis, kEllipsis.size());
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  Require(std::ranges::all_of(labels, is_letter), "'{}' is not a subscript", subscript);
  if (ellipsis == std::string::npos || unnamed <= 0) return labels;
  return labels.insert(ellipsis, kUnnamed.substr(kUnnamed.size() - unnamed));
}

std::vector<Term> ParseTerms(std::string_view subscripts, const Values& operands) {
  Require(std::ranges::count(subscripts, ',') + 1 == std::ssize(operands),
          "'{}' does not describe {} operands", subscripts, operands.size());
  std::vector<Term> terms;
  for (const Value x : operands) {
    const std::string_view subscript = subscripts.substr(0, subscripts.find(','));
    subscripts.remove_prefix(std::min(subscript.size() + 1, subscripts.size()));
    terms.push_back({x, Labels(subscript, x.rank() - std::ssize(Labels(subscript, 0)))});
    Require(std::ssize(terms.back().labels) == x.rank(), "'{}' does not describe {}", subscript,
            x.type());
  }
  return terms;
}

/// The unnamed axes, and then the letters that occur once, in alphabetical order.
std::string ImpliedResult(const std::string& all) {
  std::string letters = Without(all, kUnnamed);
  std::erase_if(letters, [&](char label) { return std::ranges::count(all, label) > 1; });
  std::ranges::sort(letters);
  return Among(std::string(kUnnamed), all) + letters;
}

/// Takes the diagonal for each label that repeats, and sums over those that are not `needed`.
Term Simplified(GraphBuilder& b, Term term, std::string_view needed) {
  for (size_t axis = 0; axis < term.labels.size();) {
    const char label = term.labels[axis];
    const size_t other = term.labels.find(label, axis + 1);
    if (other == std::string::npos) {
      ++axis;
      continue;
    }
    b.sizes().RequireEqual(term.value.shape()[other], term.value.shape()[axis],
                           "a diagonal's size");
    term.value = Diagonal(b, term.value, static_cast<int64_t>(axis), static_cast<int64_t>(other));
    term.labels.erase(other, 1).erase(axis, 1).push_back(label);
  }
  std::vector<int64_t> summed;
  for (const char label : Without(term.labels, needed)) summed.push_back(term.AxisOf(label));
  return {Reduced(b, term.value, Reduce::Fn::kSum, summed, /*keep_axes=*/false),
          Among(term.labels, needed)};
}

Value Arranged(GraphBuilder& b, const Term& term, std::string_view labels) {
  Permutation perm;
  for (const char label : labels) perm.push_back(term.AxisOf(label));
  return Transposed(b, term.value, perm);
}

/// Stretches the axes of `labels` to `sizes`.
Term Stretched(GraphBuilder& b, Term term, std::string_view labels, const Dims& sizes) {
  Dims shape = term.value.shape();
  for (size_t i = 0; i < labels.size(); ++i) shape[term.AxisOf(labels[i])] = sizes[i];
  if (shape != term.value.shape()) term.value = b.Apply(Expand{shape}, {term.value});
  return term;
}

/// [batch..., rows, columns], where the last two each join a group of axes.
Value AsMatrices(GraphBuilder& b, const Term& term, const std::string& batch,
                 const std::string& rows, const std::string& columns) {
  Dims shape = term.SizesOf(batch);
  shape.insert(shape.end(), {Product(term.SizesOf(rows)), Product(term.SizesOf(columns))});
  return Reshaped(b, Arranged(b, term, batch + rows + columns), std::move(shape));
}

Term Contracted(GraphBuilder& b, const Term& left, const Term& right, std::string_view needed) {
  const std::string shared = Among(left.labels, right.labels);
  const std::string batch = Among(shared, needed);
  const std::string summed = Without(shared, needed);
  const std::string rows = Without(left.labels, shared);
  const std::string columns = Without(right.labels, shared);
  const Dims depth = b.sizes().Broadcast(left.SizesOf(summed), right.SizesOf(summed));
  const Value x = AsMatrices(b, Stretched(b, left, summed, depth), batch, rows, summed);
  const Value y = AsMatrices(b, Stretched(b, right, summed, depth), batch, summed, columns);
  const Value product = summed.empty() ? Mul(b, x, y) : MatrixProduct(b, x, y);

  Dims shape(product.shape().begin(), product.shape().end() - 2);
  for (const Dims& sizes : {left.SizesOf(rows), right.SizesOf(columns)}) {
    shape.insert(shape.end(), sizes.begin(), sizes.end());
  }
  return {Reshaped(b, product, std::move(shape)), batch + rows + columns};
}

}  // namespace

Value Einsum(GraphBuilder& b, std::string_view equation, const Values& operands) {
  const std::string text = Without(std::string(equation), " ");
  const size_t arrow = text.find("->");
  const std::vector<Term> terms = ParseTerms(std::string_view(text).substr(0, arrow), operands);
  const auto labels_from = [&](size_t first) {
    std::string labels;
    for (const Term& term : std::span(terms).subspan(first)) labels += term.labels;
    return labels;
  };
  const std::string all = labels_from(0);
  const std::string result =
      arrow == std::string::npos
          ? ImpliedResult(all)
          : Labels(text.substr(arrow + 2), std::ssize(Among(std::string(kUnnamed), all)));
  for (const char label : result) {
    Require(Has(all, label) && std::ranges::count(result, label) == 1,
            "the result of '{}' cannot have the label '{}' there", equation, label);
  }

  Term total = Simplified(b, terms[0], labels_from(1) + result);
  for (size_t i = 1; i < terms.size(); ++i) {
    const std::string needed = labels_from(i + 1) + result;
    total = Contracted(b, total, Simplified(b, terms[i], total.labels + needed), needed);
  }
  return Arranged(b, total, result);
}

}  // namespace proa::core::compose
