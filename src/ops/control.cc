#include "ops/control.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>
#include <unordered_set>

#include "graph/enum_fields.h"
#include "ops/catalog.h"
#include "ops/sizes.h"

namespace proa::core {
namespace {

using Kind = Boundary::Kind;

bool IsLoneSymbol(const Dim& size) {
  if (size.offset() != 0 || size.terms().size() != 1) return false;
  const auto& [coefficient, factors] = size.terms()[0];
  return coefficient == 1 && factors.size() == 1 && factors[0]->kind == Atom::Kind::kSymbol;
}

/// Whether all values that fit `narrow` fit `wide`.
bool Admits(const Boundary::Passed& wide, const Boundary::Passed& narrow) {
  const auto admits = [](const Dim& a, const Dim& b) { return a == kVaries || a == b; };
  return wide.dtype == narrow.dtype && std::ranges::equal(wide.shape, narrow.shape, admits);
}

bool Pairs(const Boundary& first, const Boundary& second) {
  switch (second.kind) {
    case Kind::kElse: return first.kind == Kind::kIf;
    case Kind::kEndIf: return first.kind == Kind::kElse && first.passed == second.passed;
    default:
      return first.kind == Kind::kLoop && std::ranges::equal(first.passed, second.passed, Admits);
  }
}

/// Follows a graph's nodes in order.
class NestingCheck {
 public:
  explicit NestingCheck(const Graph& graph) {
    for (const Node& node : graph.nodes()) {
      for (const int symbol : SymbolsBoundBy(node)) {
        Require(region_of_symbol_.emplace(symbol, kNowhere).second, "a size is bound twice");
      }
    }
    for (const GraphInput& input : graph.inputs()) {
      for (const Dim& size : input.value.shape()) RequireBound(SymbolsOf(size));
    }
  }

  void Pass(const Node& node) {
    for (const Value input : node.inputs) RequireComputed(input);
    if (const auto* boundary = node.op.As<Boundary>()) Cross(*boundary);
    Require(node.region == open_.back().region, "it lies outside its region");
    if (!region_of_symbol_.empty()) RequireBound(SymbolsUsedBy(node));
    for (const int symbol : SymbolsBoundBy(node)) region_of_symbol_[symbol] = node.region;
  }

  void RequireComputed(Value value) const {
    Require(!value || value.producer() == nullptr || IsOpen(value.producer()->region),
            "a value is used outside the loop or branch that computes it");
  }

  void RequireClosed() const { Require(open_.size() == 1, "a loop or branch has no end"); }

 private:
  static constexpr Region kNowhere = SIZE_MAX;

  struct Open {
    Region region;
    const Boundary* start;
  };

  bool IsOpen(Region region) const { return std::ranges::count(open_, region, &Open::region) > 0; }

  void RequireBound(const std::vector<int>& symbols) const {
    for (const int symbol : symbols) {
      const auto found = region_of_symbol_.find(symbol);
      Require(found == region_of_symbol_.end() || IsOpen(found->second),
              "a size is used where it is not known");
    }
  }

  void Cross(const Boundary& boundary) {
    if (boundary.closes()) {
      Require(open_.size() > 1 && Pairs(*open_.back().start, boundary),
              "it does not match the start of its loop or branch");
      open_.pop_back();
    }
    if (boundary.opens()) {
      Require(seen_.insert(boundary.region).second, "its region is not a new one");
      open_.push_back({boundary.region, &boundary});
    }
  }

  std::vector<Open> open_ = {{0, nullptr}};
  std::unordered_set<Region> seen_ = {0, kNowhere};
  /// Only those that nodes bind.
  std::unordered_map<int, Region> region_of_symbol_;
};

}  // namespace

void Boundary::Passed::Visit(Fields& field) {
  field("dtype", dtype);
  field("shape", shape);
}

void Boundary::Visit(Fields& field) {
  field("kind", kind);
  field("region", region);
  field("passed", passed);
  field("symbols", symbols);
}

std::vector<TensorType> Boundary::Infer(const Operands& in) const {
  const size_t first = has_condition() ? 1 : 0;
  Require(in.all().size() == first + passed.size() && (kind != Kind::kIf || passed.empty()),
          "it has {} operands to pass {} values", in.all().size(), passed.size());
  if (has_condition()) {
    Require(in[0].dtype() == DType::kBool && in[0].rank() == 0,
            "a condition must be one boolean, but is {}", in[0].type());
  }
  std::vector<TensorType> types;
  size_t bound = 0;
  for (size_t i = 0; i < passed.size(); ++i) {
    const Value x = in[first + i];
    TensorType type = {passed[i].dtype, passed[i].shape};
    Require(x.dtype() == type.dtype && x.shape().size() == type.shape.size(),
            "cannot pass {} as {}", x.type(), type);
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      if (Dim& size = type.shape[axis]; size != kVaries) {
        in.sizes().RequireEqual(x.dim(axis), size, "a size that does not vary");
      } else if (kind != Kind::kElse && bound++ < symbols.size()) {
        size = symbols[bound - 1];
      }
    }
    if (kind != Kind::kElse) types.push_back(std::move(type));
  }
  const auto is_any_size = [](const Dim& symbol) {
    return IsLoneSymbol(symbol) && symbol.lower() <= 0 && symbol.upper() >= kMaxAxisSize;
  };
  Require(symbols.size() == bound + (kind == Kind::kLoop ? 1 : 0) &&
              std::ranges::all_of(symbols, is_any_size),
          "{} are not the symbols for {} sizes", Listed(symbols), bound);
  in.sizes().set_region(region);
  return types;
}

std::string Boundary::Details() const { return std::string(magic_enum::enum_name(kind).substr(1)); }

void Splice::Visit(Fields& field) {
  field("begin", begin);
  field("count", count);
}

TensorType Splice::Infer(const Operands& in) const {
  TensorType type = in[0].type();
  Require(in[0].rank() > 0 && in[1].rank() == in[0].rank() && in[1].dtype() == type.dtype,
          "cannot put {} into {}", in[1].type(), type);
  Constraints& sizes = in.sizes();
  for (int64_t axis = 1; axis < in[0].rank(); ++axis) {
    sizes.RequireEqual(in[1].dim(axis), type.shape[axis], "a size that the joined parts share");
  }
  sizes.RequireAtLeast(begin, 0, "the first row that is replaced");
  sizes.RequireAtLeast(count, 0, "the number of rows that are replaced");
  sizes.RequireAtLeast(type.shape[0], begin + count, "the number of rows");
  type.shape[0] = (type.shape[0] - count + in[1].dim(0)).Within(0);
  return type;
}

void Splice::Reference(const Call& call) const {
  const View x = call.inputs[0];
  const View rows = call.inputs[1];
  const View y = call.outputs[0];
  const size_t row_bytes = y.bytes() / y.shape[0];
  const size_t head = call.parameters[0] * row_bytes;
  const size_t tail = head + call.parameters[1] * row_bytes;
  const auto move = [&](size_t to, const std::byte* from, size_t bytes) {
    if (bytes > 0 && y.as<std::byte>() + to != from)
      std::memmove(y.as<std::byte>() + to, from, bytes);
  };
  move(0, x.as<std::byte>(), head);
  move(head + rows.bytes(), x.as<std::byte>() + tail, x.bytes() - tail);
  move(head, rows.as<std::byte>(), rows.bytes());
}

std::vector<int> SymbolsBoundBy(const Node& node) {
  std::vector<int> indices;
  const auto add = [&](const Dims& symbols) {
    for (const Dim& symbol : symbols) {
      Require(IsLoneSymbol(symbol), "only a symbol can be bound, not the size {}", symbol);
      indices.push_back(SymbolsOf(symbol)[0]);
    }
  };
  if (const auto* boundary = node.op.As<Boundary>()) add(boundary->symbols);
  if (const auto* bind = node.op.As<BindSizes>()) add(bind->symbols);
  return indices;
}

std::vector<int> SymbolsUsedBy(const Node& node) {
  std::vector<int> indices;
  const auto add = [&](const Dims& sizes) {
    for (const Dim& size : sizes) std::ranges::copy(SymbolsOf(size), std::back_inserter(indices));
  };
  if (const auto* boundary = node.op.As<Boundary>()) {
    for (const Boundary::Passed& passed : boundary->passed) add(passed.shape);
  } else {
    add(node.op.Parameters());
    for (const Value output : node.outputs) add(output.shape());
  }
  return indices;
}

void RequireWellNested(const Graph& graph) {
  NestingCheck check(graph);
  for (const Node& node : graph.nodes()) {
    try {
      check.Pass(node);
    } catch (...) {
      RethrowWithContext(node.origin);
    }
  }
  check.RequireClosed();
  for (const GraphOutput& output : graph.outputs()) check.RequireComputed(output.value);
}

std::vector<Op> ControlOperators() { return {Boundary(), Splice()}; }

}  // namespace proa::core
