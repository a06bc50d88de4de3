#include "graph/dim.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <compare>
#include <numeric>

#include "base/arithmetic.h"

namespace proa::core {
namespace {

using Factors = std::vector<std::shared_ptr<const Atom>>;
using Kind = Atom::Kind;

/// Bounds the time of every walk over a formula. Real models stay below a few hundred.
constexpr int64_t kMaxWeight = 20'000;

uint64_t Mix(uint64_t hash, uint64_t value) {
  return (std::rotl(hash, 23) ^ value) * 0x9E3779B97F4A7C15 + 1;
}

int64_t Saturate(__int128 value) {
  return static_cast<int64_t>(std::clamp<__int128>(value, INT64_MIN, INT64_MAX));
}

struct Interval {
  int64_t lower;
  int64_t upper;

  Interval operator+(Interval b) const {
    return {Saturate(__int128{lower} + b.lower), Saturate(__int128{upper} + b.upper)};
  }
  Interval operator*(Interval b) const {
    const auto [least, most] = std::minmax({__int128{lower} * b.lower, __int128{lower} * b.upper,
                                            __int128{upper} * b.lower, __int128{upper} * b.upper});
    return {Saturate(least), Saturate(most)};
  }
};

Interval BoundsOf(const Dim& dim) { return {dim.lower(), dim.upper()}; }

int64_t WeightOf(const Dim& dim) {
  int64_t weight = 0;
  for (const Dim::Term& term : dim.terms()) {
    for (const auto& atom : term.factors) weight += atom->weight;
  }
  return weight;
}

void RequireManageable(int64_t weight) {
  Require<LimitError>(weight <= kMaxWeight, "the formula for a size has more than {} parts",
                      kMaxWeight);
}

bool SameAtom(const std::shared_ptr<const Atom>& x, const std::shared_ptr<const Atom>& y) {
  return x == y || (x->hash == y->hash && x->kind == y->kind && x->a == y->a && x->b == y->b);
}

/// Symbols come first and in order, which reads best. A collision of hashes could only hide an
/// equality, never fake one.
bool AtomBefore(const std::shared_ptr<const Atom>& x, const std::shared_ptr<const Atom>& y) {
  const auto key = [](const Atom& atom) {
    return std::pair(atom.kind, atom.kind == Kind::kSymbol ? atom.symbol() : atom.hash);
  };
  return key(*x) < key(*y);
}

bool SameFactors(const Factors& a, const Factors& b) { return std::ranges::equal(a, b, SameAtom); }

const Atom* LoneAtom(const Dim& dim, Kind kind) {
  if (dim.offset() != 0 || dim.terms().size() != 1) return nullptr;
  const Dim::Term& term = dim.terms()[0];
  const bool lone = term.coefficient == 1 && term.factors.size() == 1;
  return lone && term.factors[0]->kind == kind ? term.factors[0].get() : nullptr;
}

/// True only if `a <= b` for all inputs.
bool ProvablyAtMost(const Dim& a, const Dim& b) {
  if (a.upper() <= b.lower()) return true;
  if (a.constant() || b.constant()) return false;
  if (const Atom* min = LoneAtom(a, Kind::kMin); min && (min->a == b || min->b == b)) return true;
  if (const Atom* max = LoneAtom(b, Kind::kMax); max && (max->a == a || max->b == a)) return true;
  return (a - b).upper() <= 0;
}

Dim Commutative(Kind kind, const Dim& a, const Dim& b, Interval bounds) {
  return {a.Hash() < b.Hash() ? Atom{kind, a, b} : Atom{kind, b, a}, bounds.lower, bounds.upper};
}

Dim DivideByConstant(const Dim& dividend, int64_t divisor) {
  std::vector<Dim::Term> whole;
  std::vector<Dim::Term> rest;
  int64_t common = divisor;
  for (const Dim::Term& term : dividend.terms()) {
    if (term.coefficient % divisor == 0) {
      whole.push_back({term.coefficient / divisor, term.factors});
    } else {
      rest.push_back(term);
      common = std::gcd(common, term.coefficient % divisor);
    }
  }
  Dim quotient = Dim::Sum(FloorDiv(dividend.offset(), divisor), std::move(whole));
  if (rest.empty()) return quotient;

  for (Dim::Term& term : rest) term.coefficient /= common;
  const int64_t left_over = dividend.offset() % divisor;
  const int64_t offset = (left_over < 0 ? left_over + divisor : left_over) / common;
  divisor /= common;
  const Dim terms = Dim::Sum(0, std::move(rest));
  // (x / c + r) / d is (x + r c) / (c d), which keeps a stack of strided layers to one division.
  if (const Atom* inner = LoneAtom(terms, Kind::kFloorDiv); inner && inner->b.constant()) {
    return quotient + FloorDiv(inner->a + inner->b * offset, inner->b * divisor);
  }
  const Dim remainder = terms + offset;
  return quotient + Dim({Kind::kFloorDiv, remainder, divisor}, FloorDiv(remainder.lower(), divisor),
                        FloorDiv(remainder.upper(), divisor));
}

/// Cancels a divisor that is one product, if all of its atoms occur in each term.
std::optional<Dim> CancelFactors(const Dim& dividend, const Dim& divisor) {
  if (dividend.offset() != 0 || divisor.offset() != 0 || divisor.terms().size() != 1) return {};
  const Dim::Term& product = divisor.terms()[0];
  if (product.coefficient < 0) return {};
  std::vector<Dim::Term> terms(dividend.terms().begin(), dividend.terms().end());
  for (Dim::Term& term : terms) {
    for (const auto& atom : product.factors) {
      const auto found =
          std::ranges::find_if(term.factors, [&](const auto& own) { return SameAtom(own, atom); });
      if (found == term.factors.end()) return {};
      term.factors.erase(found);
    }
  }
  return FloorDiv(Dim::Sum(0, std::move(terms)), product.coefficient);
}

/// The value for large inputs that every usual stride divides, and that differ for each symbol.
/// Doubles cannot overflow, and are exact for all sizes that broadcasting compares in practice.
double AtAlignedInput(const Dim& dim, bool& rounds) {
  constexpr double kAligned = 512 * 3 * 3 * 5 * 7;
  auto sum = static_cast<double>(dim.offset());
  for (const Dim::Term& term : dim.terms()) {
    auto product = static_cast<double>(term.coefficient);
    for (const auto& atom : term.factors) {
      const double a = AtAlignedInput(atom->a, rounds);
      const double b = AtAlignedInput(atom->b, rounds);
      rounds |= atom->kind == Kind::kFloorDiv;
      switch (atom->kind) {
        case Kind::kSymbol: product *= kAligned * (1000 + a); break;
        case Kind::kFloorDiv: product *= std::floor(a / b); break;
        case Kind::kMin: product *= std::min(a, b); break;
        case Kind::kMax: product *= std::max(a, b); break;
        // Either operand may be the one that stretches, so the result agrees with neither.
        case Kind::kBroadcast: product *= std::max(a, b) + 0.5; break;
        case Kind::kScale: product *= a * std::bit_cast<float>(static_cast<uint32_t>(b)); break;
      }
    }
    sum += product;
  }
  return sum;
}

void CollectSymbols(const Dim& dim, std::vector<int>& symbols) {
  for (const Dim::Term& term : dim.terms()) {
    for (const auto& atom : term.factors) {
      if (atom->kind == Kind::kSymbol) symbols.push_back(atom->symbol());
      CollectSymbols(atom->a, symbols);
      CollectSymbols(atom->b, symbols);
    }
  }
}

std::string ToString(const Atom& atom) {
  const auto grouped = [](const Dim& dim) {
    return dim.constant() || LoneAtom(dim, Kind::kSymbol) ? ToString(dim) : Format("({})", dim);
  };
  switch (atom.kind) {
    case Kind::kSymbol: return atom.name;
    case Kind::kFloorDiv: return Format("floor({}/{})", grouped(atom.a), grouped(atom.b));
    case Kind::kMin: return Format("min({}, {})", atom.a, atom.b);
    case Kind::kMax: return Format("max({}, {})", atom.a, atom.b);
    case Kind::kBroadcast: return Format("broadcast({}, {})", atom.a, atom.b);
    case Kind::kScale: break;
  }
  return Format("floor({}*{})", grouped(atom.a),
                std::bit_cast<float>(static_cast<uint32_t>(atom.b.offset())));
}

}  // namespace

Dim::Dim(Atom atom, int64_t lower, int64_t upper) : offset_(0), lower_(lower), upper_(upper) {
  atom.hash = Mix(Mix(static_cast<uint64_t>(atom.kind), atom.a.Hash()), atom.b.Hash());
  atom.weight = 1 + WeightOf(atom.a) + WeightOf(atom.b);
  RequireManageable(atom.weight);
  atom.lower = lower;
  atom.upper = upper;
  terms_ = std::make_shared<std::vector<Term>>(
      1, Term{1, {std::make_shared<const Atom>(std::move(atom))}});
}

Dim Dim::Sum(int64_t offset, std::vector<Term> terms) {
  for (Term& term : terms) std::ranges::sort(term.factors, AtomBefore);
  std::ranges::sort(terms, [](const Term& a, const Term& b) {
    return std::ranges::lexicographical_compare(a.factors, b.factors, AtomBefore);
  });
  std::vector<Term> merged;
  for (Term& term : terms) {
    if (term.factors.empty()) {
      offset = CheckedAdd(offset, term.coefficient);
    } else if (!merged.empty() && SameFactors(merged.back().factors, term.factors)) {
      merged.back().coefficient = CheckedAdd(merged.back().coefficient, term.coefficient);
    } else {
      merged.push_back(std::move(term));
    }
  }
  std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });

  Dim sum(offset);
  if (merged.empty()) return sum;
  Interval bounds = BoundsOf(sum);
  for (const Term& term : merged) {
    Interval product = {term.coefficient, term.coefficient};
    for (const auto& atom : term.factors) product = product * Interval{atom->lower, atom->upper};
    bounds = bounds + product;
  }
  sum.terms_ = std::make_shared<std::vector<Term>>(std::move(merged));
  sum.lower_ = bounds.lower;
  sum.upper_ = bounds.upper;
  RequireManageable(WeightOf(sum));
  return sum;
}

uint64_t Dim::Hash() const {
  uint64_t hash = Mix(0, offset_);
  for (const Term& term : terms()) {
    hash = Mix(hash, term.coefficient);
    for (const auto& atom : term.factors) hash = Mix(hash, atom->hash);
  }
  return hash;
}

Dim Dim::Within(int64_t lower, int64_t upper) const {
  Dim bounded = *this;
  if (terms_) {
    bounded.lower_ = std::max(lower_, lower);
    bounded.upper_ = std::min(upper_, upper);
  }
  return bounded;
}

bool operator==(const Dim& a, const Dim& b) {
  const auto same_term = [](const Dim::Term& x, const Dim::Term& y) {
    return x.coefficient == y.coefficient && SameFactors(x.factors, y.factors);
  };
  return a.offset_ == b.offset_ &&
         (a.terms_ == b.terms_ || std::ranges::equal(a.terms(), b.terms(), same_term));
}

Dim operator+(const Dim& a, const Dim& b) {
  const int64_t offset = CheckedAdd(a.offset_, b.offset_);
  const Interval bounds = BoundsOf(a) + BoundsOf(b);
  if (!a.terms_ || !b.terms_) {
    Dim sum = a.terms_ ? a : b;
    sum.offset_ = offset;
    sum.lower_ = bounds.lower;
    sum.upper_ = bounds.upper;
    return sum;
  }
  std::vector<Dim::Term> terms = *a.terms_;
  terms.insert(terms.end(), b.terms_->begin(), b.terms_->end());
  return Dim::Sum(offset, std::move(terms)).Within(bounds.lower, bounds.upper);
}

Dim operator*(const Dim& a, const Dim& b) {
  if (!a.terms_ && !b.terms_) return CheckedMul(a.offset_, b.offset_);
  if (a == 1) return b;
  if (b == 1) return a;
  RequireManageable(std::ssize(a.terms()) * std::ssize(b.terms()));
  std::vector<Dim::Term> terms;
  for (const Dim::Term& y : b.terms()) {
    terms.push_back({CheckedMul(a.offset_, y.coefficient), y.factors});
  }
  for (const Dim::Term& x : a.terms()) {
    terms.push_back({CheckedMul(x.coefficient, b.offset_), x.factors});
    for (const Dim::Term& y : b.terms()) {
      Factors factors = x.factors;
      factors.insert(factors.end(), y.factors.begin(), y.factors.end());
      terms.push_back({CheckedMul(x.coefficient, y.coefficient), std::move(factors)});
    }
  }
  const Interval bounds = BoundsOf(a) * BoundsOf(b);
  return Dim::Sum(CheckedMul(a.offset_, b.offset_), std::move(terms))
      .Within(bounds.lower, bounds.upper);
}

int64_t EvaluateAtom(Kind kind, int64_t a, int64_t b) {
  switch (kind) {
    case Kind::kFloorDiv: return b > 0 ? FloorDiv(a, b) : 0;
    case Kind::kMin: return std::min(a, b);
    case Kind::kMax: return std::max(a, b);
    case Kind::kBroadcast: return a == 1 ? b : a;
    case Kind::kScale: {
      const float scaled = static_cast<float>(a) * std::bit_cast<float>(static_cast<uint32_t>(b));
      Require<LimitError>(std::abs(scaled) < 0x1p62F, "size {} overflows when scaled", a);
      return static_cast<int64_t>(scaled);
    }
    case Kind::kSymbol: break;
  }
  Fail<Error>("a symbol has no value of its own");
}

Dim FloorDiv(const Dim& dividend, const Dim& divisor) {
  if (const auto constant = divisor.constant()) {
    Require(*constant > 0, "cannot divide the size {} by {}", dividend, divisor);
    if (*constant == 1) return dividend;
    return DivideByConstant(dividend, *constant)
        .Within(FloorDiv(dividend.lower(), *constant), FloorDiv(dividend.upper(), *constant));
  }
  if (dividend == divisor) return 1;
  const int64_t lower = std::min<int64_t>(dividend.lower(), 0);
  const int64_t upper = std::max<int64_t>(dividend.upper(), 0);
  if (const auto quotient = CancelFactors(dividend, divisor)) return quotient->Within(lower, upper);
  return {{Kind::kFloorDiv, dividend, divisor}, lower, upper};
}

Dim CeilDiv(const Dim& dividend, const Dim& divisor) {
  return FloorDiv(dividend + divisor - 1, divisor);
}

Dim Min(const Dim& a, const Dim& b) {
  if (ProvablyAtMost(a, b)) return a;
  if (ProvablyAtMost(b, a)) return b;
  return Commutative(Kind::kMin, a, b,
                     {std::min(a.lower(), b.lower()), std::min(a.upper(), b.upper())});
}

Dim Max(const Dim& a, const Dim& b) {
  if (ProvablyAtMost(b, a)) return a;
  if (ProvablyAtMost(a, b)) return b;
  return Commutative(Kind::kMax, a, b,
                     {std::max(a.lower(), b.lower()), std::max(a.upper(), b.upper())});
}

Dim BroadcastSize(const Dim& a, const Dim& b) {
  // A multiple of 2, or a constant other than 1, cannot be the side that stretches.
  const auto never_one = [](const Dim& size) {
    int64_t common = 0;
    for (const Dim::Term& term : size.terms()) common = std::gcd(common, term.coefficient);
    return size.lower() > 1 || size.upper() < 1 ||
           (common > 1 && (size.offset() - 1) % common != 0);
  };
  if (b == 1 || never_one(a)) return a;
  if (a == 1 || never_one(b)) return b;
  if (ProvablyAtMost(b, a)) return a;
  if (ProvablyAtMost(a, b)) return b;
  return Commutative(Kind::kBroadcast, a, b,
                     {std::min(a.lower(), b.lower()), std::max(a.upper(), b.upper())});
}

Dim Scaled(const Dim& size, float scale) {
  // With so few bits in the scale, float holds the product exactly for any plausible image.
  constexpr float kDenominator = 64;
  Require(scale > 0 && std::isfinite(scale), "a scale must be positive, got {}", scale);
  const int64_t bits = std::bit_cast<uint32_t>(scale);
  if (const auto constant = size.constant()) return EvaluateAtom(Kind::kScale, *constant, bits);
  if (const float numerator = scale * kDenominator;
      scale <= kDenominator && numerator == std::floor(numerator)) {
    return FloorDiv(size * static_cast<int64_t>(numerator), static_cast<int64_t>(kDenominator));
  }
  return {{Kind::kScale, size, bits}, 0, INT64_MAX};
}

Dim IfPositive(const Dim& condition, const Dim& a, const Dim& b) {
  if (condition.lower() > 0 || a == b) return a;
  if (condition.upper() <= 0) return b;
  return (b + (a - b) * Min(Max(condition, 0), 1))
      .Within(std::min(a.lower(), b.lower()), std::max(a.upper(), b.upper()));
}

Dim Product(std::span<const Dim> sizes) {
  Dim product = 1;
  for (const Dim& size : sizes) product = product * size;
  return product;
}

int64_t Evaluate(const Dim& dim, std::span<const int64_t> symbols) {
  int64_t sum = dim.offset();
  for (const Dim::Term& term : dim.terms()) {
    int64_t product = term.coefficient;
    for (const auto& atom : term.factors) {
      product = CheckedMul(product, atom->kind == Kind::kSymbol
                                        ? symbols[atom->symbol()]
                                        : EvaluateAtom(atom->kind, Evaluate(atom->a, symbols),
                                                       Evaluate(atom->b, symbols)));
    }
    sum = CheckedAdd(sum, product);
  }
  return sum;
}

std::vector<int> SymbolsOf(const Dim& dim) {
  std::vector<int> symbols;
  CollectSymbols(dim, symbols);
  std::ranges::sort(symbols);
  symbols.erase(std::ranges::unique(symbols).begin(), symbols.end());
  return symbols;
}

bool AgreeWhenAligned(const Dim& a, const Dim& b) {
  if (a == b) return true;
  if (a.constant() || b.constant()) return false;
  bool rounds = false;
  return AtAlignedInput(a, rounds) == AtAlignedInput(b, rounds) && rounds &&
         SymbolsOf(a) == SymbolsOf(b);
}

bool SameShape(const Dims& a, const Dims& b) { return std::ranges::equal(a, b, AgreeWhenAligned); }

std::optional<std::vector<int64_t>> Constants(std::span<const Dim> sizes) {
  std::vector<int64_t> constants;
  for (const Dim& size : sizes) {
    if (!size.constant()) return std::nullopt;
    constants.push_back(size.offset());
  }
  return constants;
}

std::string ToString(const Dim& dim) {
  std::string text;
  for (const Dim::Term& term : dim.terms()) {
    if (!text.empty() && term.coefficient > 0) text += '+';
    if (term.coefficient != 1)
      text += term.coefficient == -1 ? "-" : Format("{}*", term.coefficient);
    for (const auto& atom : term.factors) text += ToString(*atom) + '*';
    text.pop_back();
  }
  if (text.empty()) return std::to_string(dim.offset());
  return dim.offset() == 0 ? text : Format("{}{:+}", text, dim.offset());
}

}  // namespace proa::core
