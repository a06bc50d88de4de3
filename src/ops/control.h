#pragma once

#include <span>
#include <vector>

#include "graph/graph.h"

// Control flow. A graph stays one list of nodes, which boundaries divide into nested regions:
//
//   If (condition)               carried = Loop (initial values)
//     ...                          ...
//   Else (values)                results = EndLoop (again, next values)
//     ...
//   results = EndIf (values)
//
// A region may use all that comes before and around it. What it computes leaves only through its
// boundary. A loop runs at least once, and its results are the next values of its last turn.

namespace proa::core {

/// In place of a size: one that differs between the turns of a loop, the arms of a branch, or the
/// items of a list.
inline constexpr int64_t kVaries = -1;

struct Boundary {
  static constexpr std::string_view kName = "Boundary";
  static constexpr bool kSteersRun = true;

  enum class Kind : uint8_t { kIf, kElse, kEndIf, kLoop, kEndLoop };

  /// The type of a value that is passed. Its sizes may be kVaries.
  struct Passed {
    DType dtype = DType::kFloat32;
    Dims shape;

    bool operator==(const Passed&) const = default;
    void Visit(Fields& field);
  };

  Kind kind = Kind::kIf;
  /// That of the nodes after it.
  Region region = 0;
  std::vector<Passed> passed = {};
  /// Those that it binds: one for each size of its outputs that varies, in order. A Loop has one
  /// more at the end, which counts its turns from 0.
  Dims symbols = {};

  bool has_condition() const { return kind == Kind::kIf || kind == Kind::kEndLoop; }
  /// Whether the nodes before it, and those after it, are a region's last and first.
  bool closes() const { return kind != Kind::kIf && kind != Kind::kLoop; }
  bool opens() const { return kind != Kind::kEndIf && kind != Kind::kEndLoop; }

  std::vector<TensorType> Infer(const Operands& in) const;
  void Reference(const Call&) const {}  // Jumping is the runtime's own work.
  std::string Details() const;
  void Visit(Fields& field);
};

/// (x, rows): `x` with `count` of its rows, from `begin` on, replaced by any number of others.
struct Splice {
  static constexpr std::string_view kName = "Splice";
  static constexpr bool kUpdatesInPlace = true;

  Dim begin;
  Dim count;

  TensorType Infer(const Operands& in) const;
  void Reference(const Call& call) const;
  Dims Parameters() const { return {begin, count}; }
  void Visit(Fields& field);
};

/// The symbols that get their values when a run passes the node.
std::vector<int> SymbolsBoundBy(const Node& node);

/// The symbols that the node's attributes and outputs depend on, other than those that it binds.
std::vector<int> SymbolsUsedBy(const Node& node);

/// Throws ModelError unless boundaries pair up, and each value and symbol is used only where every
/// run has computed it.
void RequireWellNested(const Graph& graph);

}  // namespace proa::core
