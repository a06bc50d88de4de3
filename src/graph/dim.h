#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/text.h"

namespace proa::core {

struct Atom;

/// The longest that an input's axis may be.
inline constexpr int64_t kMaxAxisSize = INT32_MAX;

/// An integer that may depend on sizes known only at run time.
///
/// It is a polynomial over atoms, kept in a canonical form, so `==` proves two sizes equal for all
/// inputs. Its converse proves nothing. Bounds travel along, and take no part in comparisons.
class Dim {
 public:
  struct Term {
    int64_t coefficient;
    /// Sorted, and never empty.
    std::vector<std::shared_ptr<const Atom>> factors;
  };

  Dim(int64_t constant = 0) : offset_(constant), lower_(constant), upper_(constant) {}
  /// The value of an atom that lies in [lower, upper].
  Dim(Atom atom, int64_t lower, int64_t upper);

  std::optional<int64_t> constant() const { return terms_ ? std::nullopt : std::optional(offset_); }
  /// The value is `offset()` plus the sum of `terms()`.
  int64_t offset() const { return offset_; }
  std::span<const Term> terms() const { return terms_ ? *terms_ : std::span<const Term>(); }
  int64_t lower() const { return lower_; }
  int64_t upper() const { return upper_; }
  uint64_t Hash() const;

  /// The same size, with bounds that are known to hold.
  Dim Within(int64_t lower, int64_t upper = INT64_MAX) const;

  friend bool operator==(const Dim& a, const Dim& b);
  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator*(const Dim& a, const Dim& b);
  friend Dim operator-(const Dim& a, const Dim& b) { return a + b * -1; }

  /// Builds the canonical form of any sum of terms.
  static Dim Sum(int64_t offset, std::vector<Term> terms);

 private:
  int64_t offset_;
  std::shared_ptr<const std::vector<Term>> terms_;
  int64_t lower_;
  int64_t upper_;
};

using Dims = std::vector<Dim>;

/// A part of a Dim that polynomials cannot express.
struct Atom {
  enum class Kind : uint8_t { kSymbol, kFloorDiv, kMin, kMax, kBroadcast, kScale };

  Kind kind;
  Dim a = 0;
  Dim b = 0;
  /// For kSymbol, whose `a` is its index.
  std::string name = {};
  // Filled in by Dim's constructor.
  uint64_t hash = 0;
  int64_t weight = 0;
  int64_t lower = 0;
  int64_t upper = 0;

  int symbol() const { return static_cast<int>(a.offset()); }
};

/// The value of any atom but a symbol. Dividing by a number below 1 gives 0, since a constraint
/// refuses that run anyway.
int64_t EvaluateAtom(Atom::Kind kind, int64_t a, int64_t b);

/// `divisor` must be positive at run time.
Dim FloorDiv(const Dim& dividend, const Dim& divisor);
Dim CeilDiv(const Dim& dividend, const Dim& divisor);
Dim Min(const Dim& a, const Dim& b);
Dim Max(const Dim& a, const Dim& b);
/// `b` if `a` is 1, else `a`.
Dim BroadcastSize(const Dim& a, const Dim& b);
/// `size * scale`, rounded to float and then truncated, as resizing operators define it.
Dim Scaled(const Dim& size, float scale);
/// `a` if `condition` is above 0, else `b`.
Dim IfPositive(const Dim& condition, const Dim& a, const Dim& b);
Dim Product(std::span<const Dim> sizes);

/// The value, given that of each symbol.
int64_t Evaluate(const Dim& dim, std::span<const int64_t> symbols);

/// The indices of the symbols that `dim` depends on, sorted.
std::vector<int> SymbolsOf(const Dim& dim);

/// Whether two sizes are equal, or are roundings of one quantity that are equal for suitably
/// aligned inputs, as are a feature map's height and twice that of the next level of a pyramid.
bool AgreeWhenAligned(const Dim& a, const Dim& b);

/// Whether two shapes are equal in every run, given that they are known to broadcast.
bool SameShape(const Dims& a, const Dims& b);

/// The sizes, if all are constant.
std::optional<std::vector<int64_t>> Constants(std::span<const Dim> sizes);

std::string ToString(const Dim& dim);

struct DimHash {
  size_t operator()(const Dim& dim) const { return dim.Hash(); }
};

}  // namespace proa::core

template <>
struct fmt::formatter<proa::core::Dim> : proa::core::ToStringFormatter {};
