#pragma once

#include <span>
#include <vector>

#include "ops/builder.h"
#include "ops/control.h"

namespace proa::core {

/// Two paths give a value ranks or dtypes that no form admits both of.
class TypeConflict : public UnsupportedError {
 public:
  using UnsupportedError::UnsupportedError;
};

/// What is known, outside a loop or branch, of a tensor or list that passes its boundary.
class Form {
 public:
  /// Sizes that depend on any but the first `outer_symbols` vary. The value may be empty.
  Form(Value value, size_t outer_symbols);

  /// The form that admits the values of both. Throws TypeConflict if there is none. Between
  /// equal claims to the rank or the dtype, `other` prevails.
  Form JoinedWith(const Form& other) const;
  /// Throws TypeConflict if this form admits `other` only by stretching or converting its element.
  void RequireFaithfulTo(const Form& other) const;
  /// Takes the sizes that vary here from a tensor's form that this one admits.
  void NarrowTo(const Form& other);

  /// The tensors that a boundary passes for a value that the form admits, and their types.
  Values Parts(GraphBuilder& b, Value value) const;
  std::vector<Boundary::Passed> PartTypes() const;
  /// The value that the first few of `parts` make up. Removes those.
  Value Take(GraphBuilder& b, std::span<const Value>& parts) const;

  bool operator==(const Form& other) const;

 private:
  enum class Kind : uint8_t { kUnset, kTensor, kEmptyList, kList };

  bool IsList() const { return kind_ == Kind::kEmptyList || kind_ == Kind::kList; }
  bool IsOneElement() const;
  bool DiffersOnlyInSizes(const Form& other) const;
  bool GivesWayTo(const Form& other) const;
  Form Unconditional() const;
  [[noreturn]] void FailToJoin(const Form& other) const;

  Kind kind_ = Kind::kUnset;
  /// Of the tensor, or of a list's items.
  TensorType type_;
  bool is_constant_ = false;
};

}  // namespace proa::core
