#pragma once

#include <functional>
#include <memory>
#include <set>
#include <span>

#include "api/size_table.h"
#include "base/function_ref.h"
#include "formats/model.h"
#include "formats/paddle/single.h"
#include "ops/builder.h"
#include "proa/builder.h"

namespace proa {

struct Value::Impl {
  /// A sparse matrix gets the arrays of a format only when a product needs them.
  struct Sparse {
    core::Dims shape;
    /// The first three operands of SparseMatMul.
    std::function<core::Values(SparseFormat)> make_lines;
    std::array<core::Values, 2> lines = {};
  };

  std::weak_ptr<const Builder::Impl> owner;
  TensorInfo info;
  /// Empty for a sparse matrix.
  core::paddle::Operand dense = {};
  std::shared_ptr<Sparse> sparse = {};
};

class Builder::Impl : public std::enable_shared_from_this<Impl> {
 public:
  /// For a network of its own.
  Impl() : b(model.graph) {}
  /// For a converter, which adds to another's.
  explicit Impl(const core::GraphBuilder& target) : b(target), is_converter(true) {}

  /// Runs one public call. Errors get its name, and take back what it has added.
  void Step(std::string_view name, core::FunctionRef<void()> body);
  /// The same for a call with one result, which may inherit the LoD of one of `operands`.
  Value Step(std::string_view name, const std::vector<Value>& operands,
             core::FunctionRef<core::Value(const core::Values&)> body);

  /// These throw ModelError for a value of another builder.
  const Value::Impl& Own(const Value& value) const;
  /// Also for a sparse one. An empty value stays empty.
  core::paddle::Operand Dense(const Value& value) const;

  Value Wrap(core::paddle::Operand operand);
  /// With the LoD of the first operand that has one and the same first size.
  Value Wrap(core::Value result, const std::vector<Value>& operands);
  Value WrapSparse(Value::Impl::Sparse sparse);

  /// Claims the name of an input or output.
  void Name(const std::string& name);
  core::Dim DeclareSize(const Size& size);
  core::Value AddConstant(const Tensor& tensor);
  std::vector<Value> ApplyPaddle(const std::string& type,
                                 const std::map<std::string, std::vector<Value>>& inputs,
                                 const Attributes& attributes,
                                 const std::vector<std::string>& outputs, bool built_in_only);
  /// Gives up the network. Its constants may still be the caller's.
  core::Model Freeze();
  /// Copies those that are.
  void OwnConstants(core::Graph& graph) const;

  core::Model model = {.info = {.format = "builder"}};
  core::GraphBuilder b;
  core::SizeTable sizes;
  const bool is_converter = false;
  bool is_frozen = false;

 private:
  std::set<std::string> names_;
  /// The first byte of each constant that may be the caller's. Folding keeps it or drops it whole.
  std::set<const void*> borrowed_;
  int64_t steps_ = 0;
};

}  // namespace proa
