#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/workers.h"
#include "graph/constraints.h"
#include "graph/fields.h"
#include "graph/value.h"
#include "tensor/device.h"
#include "tensor/view.h"

namespace proa::core {

/// What a shape rule sees: a node's operands, and the place to state what it needs of them.
class Operands {
 public:
  Operands(std::span<const Value> values, Constraints& constraints)
      : values_(values), constraints_(&constraints) {}

  std::span<const Value> all() const { return values_; }
  Constraints& sizes() const { return *constraints_; }

  /// Throws ModelError if the operand is missing.
  Value operator[](size_t index) const;
  /// Empty if the operand is missing.
  Value Optional(size_t index) const { return index < values_.size() ? values_[index] : Value(); }
  /// The operand, which must be float32 and, if one is given, of that rank.
  Value Float(size_t index, std::optional<int64_t> rank = std::nullopt) const;
  /// Requires that the operand be float32 and of that shape.
  void RequireFloat(size_t index, const Dims& shape, std::string_view role) const;

 private:
  std::span<const Value> values_;
  Constraints* constraints_;
};

/// One execution of a node, by its reference implementation or by a kernel. Outputs never overlap
/// inputs, unless the operator updates in place.
struct Call {
  std::span<const View> inputs;
  std::span<const View> outputs;
  /// The values of the operator's Parameters().
  std::span<const int64_t> parameters;
  Workers& workers;
  /// Null unless the plan has a device.
  Queue* queue = nullptr;

  View Optional(size_t index) const { return index < inputs.size() ? inputs[index] : View(); }
  /// Operators and kernels are called only if this holds.
  bool HasWork() const {
    return std::ranges::any_of(outputs, [](const View& output) { return output.size() > 0; });
  }
};

/// Any operator, held by value.
///
/// An operator is a plain struct of attributes with these members:
///   kName
///   TensorType Infer(const Operands&) const   its shape rule; a vector for several outputs
///   void Reference(const Call&) const         its plainest implementation
///   void Visit(Fields&)                       lists its attributes, unless it has none
/// and, where they apply:
///   std::string Details() const               attributes to print after the name
///   Dims Parameters() const                   symbolic attributes that a run needs as numbers
///   double Flops(const Call&) const           for profiles
///   kUpdatesInPlace                           its output may be given the memory of operand 0
///   kSteersRun                                it stays even if nothing reads its outputs
class Op {
 public:
  template <class T>
    requires requires { T::kName; }
  Op(T op) : self_(std::make_shared<Model<T>>(std::move(op))) {}

  std::string_view name() const { return self_->name; }

  /// Null if this is another operator.
  template <class T>
  const T* As() const {
    return self_->tag == &T::kName ? &static_cast<const Model<T>&>(*self_).op : nullptr;
  }

  std::vector<TensorType> Infer(const Operands& operands) const { return self_->Infer(operands); }
  void Reference(const Call& call) const { self_->Reference(call); }
  std::string Describe() const;
  Dims Parameters() const { return self_->Parameters(); }
  double Flops(const Call& call) const { return self_->Flops(call); }
  bool updates_in_place() const { return self_->updates_in_place; }
  bool steers_run() const { return self_->steers_run; }

  FieldMap fields() const;
  /// The same operator with some attributes changed. Throws for one that it does not have.
  Op With(FieldMap changes) const;

 private:
  struct Concept {
    explicit Concept(const std::string_view* name_tag) : tag(name_tag), name(*name_tag) {}
    virtual ~Concept() = default;
    virtual std::vector<TensorType> Infer(const Operands&) const = 0;
    virtual void Reference(const Call&) const = 0;
    virtual std::string Details() const = 0;
    virtual Dims Parameters() const = 0;
    virtual double Flops(const Call&) const = 0;
    /// Visits a copy, and returns that.
    virtual Op Visited(Fields& fields) const = 0;

    const std::string_view* tag;
    std::string_view name;
    bool updates_in_place = false;
    bool steers_run = false;
  };

  template <class T>
  struct Model final : Concept {
    explicit Model(T value) : Concept(&T::kName), op(std::move(value)) {
      if constexpr (requires { T::kUpdatesInPlace; }) updates_in_place = T::kUpdatesInPlace;
      if constexpr (requires { T::kSteersRun; }) steers_run = T::kSteersRun;
    }

    std::vector<TensorType> Infer(const Operands& operands) const override {
      return {op.Infer(operands)};
    }
    void Reference(const Call& call) const override { op.Reference(call); }
    std::string Details() const override {
      if constexpr (requires { op.Details(); }) return op.Details();
      return {};
    }
    Dims Parameters() const override {
      if constexpr (requires { op.Parameters(); }) return op.Parameters();
      return {};
    }
    double Flops([[maybe_unused]] const Call& call) const override {
      if constexpr (requires { op.Flops(call); }) return op.Flops(call);
      return 0;
    }

    Op Visited([[maybe_unused]] Fields& fields) const override {
      T copy = op;
      if constexpr (!std::is_empty_v<T>) copy.Visit(fields);
      return copy;
    }

    T op;
  };

  std::shared_ptr<const Concept> self_;
};

}  // namespace proa::core
