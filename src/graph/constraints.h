#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/dim.h"

namespace proa::core {

/// Names the body of a loop or one arm of a branch. 0 is all that lies outside of those.
using Region = size_t;

/// A condition on sizes that could not be decided at load, so each run checks it.
struct Constraint {
  enum class Kind : uint8_t { kEqual, kAtLeast, kEqualOrOne, kNever };

  Kind kind;
  Dim actual;
  Dim wanted;
  /// What `actual` measures, such as "the number of input channels".
  std::string subject;
  /// The source model's node that needs it.
  std::string origin;
  /// It binds only the runs that get there.
  Region region = 0;

  bool Holds(int64_t actual_value, int64_t wanted_value) const;
  std::string Violation(const Dim& actual_value, const Dim& wanted_value) const;
};

/// Integers read from a tensor are clamped to this, so that "to the end" cannot overflow.
inline constexpr int64_t kMaxSignedSymbol = int64_t{1} << 40;

struct Symbol {
  std::string name;
  /// The size that the model was exported with, if runs may use others.
  std::optional<int64_t> declared;
};

/// The symbols of a graph and the conditions on them. Shape rules state their needs here: one that
/// can never hold throws ModelError at once, and one that always holds leaves no trace.
class Constraints {
 public:
  /// A size, so never negative.
  Dim NewSymbol(std::string name, std::optional<int64_t> declared = std::nullopt);
  /// An integer read from a tensor, which may be negative.
  Dim NewSignedSymbol(std::string name);

  /// Returns whichever of the two is simpler.
  Dim RequireEqual(const Dim& actual, const Dim& wanted, std::string_view subject);
  /// Returns `actual`, now known to be that large.
  Dim RequireAtLeast(const Dim& actual, const Dim& wanted, std::string_view subject);
  /// NumPy's rule. Sizes that AgreeWhenAligned never stretch: they must be equal.
  Dims Broadcast(std::span<const Dim> a, std::span<const Dim> b);
  /// Requires that `shape` stretch to exactly `target`.
  void RequireBroadcastsTo(std::span<const Dim> shape, std::span<const Dim> target);
  /// Fails each run that gets to the current region.
  void Forbid(std::string reason);

  /// The constant that a constraint ties `dim` to, or else `dim`.
  Dim Resolve(const Dim& dim) const;

  /// Where the graph fixes only the product of several sizes, as a constant reshape does, holds
  /// each of them to its value for the declared input. Swapping an image's height and width would
  /// otherwise pass, and give a wrong answer.
  void PinDeclaredProducts();

  /// Names the source node for all that is required from here on.
  void set_origin(std::string origin) { origin_ = std::move(origin); }
  const std::string& origin() const { return origin_; }
  /// The same for its region. What one region requires is not assumed in any other.
  void set_region(Region region) { region_ = region; }
  Region region() const { return region_; }
  Region NewRegion();

  /// Forgets all but the first so many symbols and constraints.
  void Truncate(size_t symbols, size_t constraints);

  const std::vector<Symbol>& symbols() const { return symbols_; }
  /// In the order of the source model, so the first that fails is the cause.
  const std::vector<Constraint>& all() const { return constraints_; }

 private:
  Dim AddSymbol(Symbol symbol, int64_t lower, int64_t upper);
  void Add(Constraint::Kind kind, const Dim& actual, const Dim& wanted, std::string_view subject);
  Dim Broadcast(const Dim& a, const Dim& b);
  bool IsInForce(const Constraint& constraint) const;

  std::vector<Symbol> symbols_;
  std::vector<Constraint> constraints_;
  /// Positions in `constraints_`, by their `actual`.
  std::unordered_multimap<Dim, size_t, DimHash> index_;
  std::string origin_;
  Region region_ = 0;
  Region last_region_ = 0;
};

}  // namespace proa::core
