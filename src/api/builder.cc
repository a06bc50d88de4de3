// What goes into a network and comes out of it, and operators by their names.

#include "api/attributes.h"
#include "api/builder_impl.h"
#include "api/compile.h"
#include "api/edges.h"
#include "runtime/lowering.h"
#include "tensor/ragged.h"

namespace proa {

using core::Format;
using core::Part;
using core::Require;

namespace {

/// Checked before anything is declared, since an input cannot be taken back.
void RequireInputShape(const std::vector<Size>& shape, const core::SizeTable& sizes,
                       const core::Graph& graph) {
  Require<LimitError>(shape.size() <= kMaxRank, "rank {} is above the limit of {}", shape.size(),
                      kMaxRank);
  for (const Size& size : shape) {
    if (const auto* fixed = std::get_if<int64_t>(&size)) {
      Require(*fixed >= 0, "a size cannot be {}; give one that varies a name", *fixed);
    } else if (const core::Dim* known = sizes.Find(std::get<std::string>(size))) {
      const auto has_it = [&](const core::GraphInput& input) {
        return std::ranges::count(input.value.shape(), *known) > 0;
      };
      Require(std::ranges::any_of(graph.inputs(), has_it),
              "an input's size cannot be the computed '{}'", *known);
    }
  }
}

core::Values SparseInputLines(core::Graph& graph, const std::string& name, const core::Dim& lines,
                              bool by_rows) {
  const core::Dim entries = graph.constraints().NewSymbol(Format("{}.nonzeros", name));
  return {
      graph.AddInput(name, {DType::kInt64, {lines}}, by_rows ? Part::kRowEnds : Part::kColumnEnds),
      graph.AddInput(name, {DType::kInt32, {entries}},
                     by_rows ? Part::kRowIndices : Part::kColumnIndices),
      graph.AddInput(name, {DType::kFloat32, {entries}},
                     by_rows ? Part::kRowValues : Part::kColumnValues)};
}

}  // namespace

Builder::Builder() : impl_(std::make_shared<Impl>()) {}
Builder::Builder(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}

Value Builder::Input(const std::string& name, DType dtype, const std::vector<Size>& shape,
                     int lod_level) {
  Value result;
  impl_->Step("Input", [&] {
    core::Graph& graph = impl_->b.graph();
    RequireInputShape(shape, impl_->sizes, graph);
    Require(lod_level >= 0 && lod_level <= (shape.empty() ? 0 : core::kMaxLodLevels),
            "a tensor of rank {} cannot have {} levels of LoD", shape.size(), lod_level);
    impl_->Name(name);
    core::TensorType type = {dtype};
    for (const Size& size : shape) type.shape.push_back(impl_->DeclareSize(size));
    core::paddle::Operand input = {graph.AddInput(name, std::move(type))};
    for (int level = 0; level < lod_level; ++level) {
      input.lod.push_back(core::AddLevelInput(graph, name, level));
      impl_->sizes.Show(input.lod.back().type());
    }
    result = impl_->Wrap(std::move(input));
  });
  return result;
}

Value Builder::SparseInput(const std::string& name, const Size& rows, const Size& columns) {
  Value result;
  impl_->Step("SparseInput", [&] {
    core::Graph* graph = &impl_->b.graph();
    RequireInputShape({rows, columns}, impl_->sizes, *graph);
    impl_->Name(name);
    const core::Dims shape = {impl_->DeclareSize(rows), impl_->DeclareSize(columns)};
    graph->AddInput(name, {DType::kFloat32, {0, shape[0], shape[1]}}, Part::kSparseShape);
    result =
        impl_->WrapSparse({shape, [=](SparseFormat format) {
                             const bool by_rows = format == SparseFormat::kCsr;
                             return SparseInputLines(*graph, name, shape[by_rows ? 0 : 1], by_rows);
                           }});
  });
  return result;
}

Value Builder::Constant(const Argument& weights) {
  Value result;
  impl_->Step("Constant", [&] {
    if (weights.is_sparse()) {
      const SparseView& matrix = weights.sparse();
      core::LinesOf(matrix, matrix.format);
      result = impl_->WrapSparse(
          {{matrix.rows, matrix.columns}, [matrix, impl = impl_.get()](SparseFormat format) {
             core::Values lines;
             for (const Tensor& array : core::LinesOf(matrix, format)) {
               lines.push_back(impl->AddConstant(array));
             }
             return lines;
           }});
      return;
    }
    const TensorView& view = weights.dense();
    core::paddle::Operand constant = {impl_->AddConstant(core::Borrowed(view))};
    for (size_t level = 0; level < view.lod().size(); ++level) {
      constant.lod.push_back(impl_->AddConstant(core::EndsOf(view, level)));
    }
    result = impl_->Wrap(std::move(constant));
  });
  return result;
}

Value Builder::Scalar(double value, DType dtype) {
  return impl_->Step("Scalar", {},
                     [&](const core::Values&) { return impl_->b.Scalar(value, dtype); });
}

void Builder::Output(const std::string& name, const Value& value) {
  impl_->Step("Output", [&] {
    Require(!impl_->Own(value).sparse, "a sparse matrix cannot be an output");
    const auto [elements, lod, image_sides] = impl_->Dense(value);
    impl_->Name(name);
    impl_->b.graph().AddOutput({name, elements});
    for (const core::Value ends : lod) impl_->b.graph().AddOutput({name, ends, {}, Part::kLevel});
  });
}

Engine Builder::Build(const Options& options) {
  const Options resolved = core::Resolved(options);
  return core::Compile(core::WithEdges(impl_->Freeze(), resolved), resolved,
                       {.after_lowering = [&](core::Graph& graph) { impl_->OwnConstants(graph); }});
}

Value Builder::Ends(const Value& x, int64_t level) {
  Value result;
  impl_->Step("Ends", [&] {
    const core::Values lod = impl_->Dense(x).lod;
    Require(-std::ssize(lod) <= level && level < std::ssize(lod),
            "there is no level {} in a LoD of {}", level, lod.size());
    result = impl_->Wrap({lod[level < 0 ? level + lod.size() : level]});
  });
  return result;
}

Value Builder::WithLod(const Value& x, const std::vector<Value>& ends) {
  Value result;
  impl_->Step("WithLod", [&] {
    Require(ends.empty() || !x.shape().empty(), "a scalar cannot have a LoD");
    core::paddle::Operand ragged = {impl_->Dense(x).value};
    Require(static_cast<bool>(ragged.value), "the value is empty");
    for (const Value& level : ends) {
      Require(level.dtype() == DType::kInt64 && level.shape().size() == 1,
              "ends must be int64 vectors");
      ragged.lod.push_back(impl_->Dense(level).value);
    }
    result = impl_->Wrap(std::move(ragged));
  });
  return result;
}

std::vector<Value> Builder::Apply(const std::string& op, const std::vector<Value>& operands,
                                  const Attributes& attributes) {
  std::vector<Value> results;
  impl_->Step(op, [&] {
    const core::Op made = core::MakeOp(op, attributes, impl_->sizes);
    Require<UnsupportedError>(core::RunsKernel(made) || op == "Reshape",
                              "only the loaders can use this operator");
    core::Values values;
    for (const Value& operand : operands) values.push_back(impl_->Dense(operand).value);
    for (const core::Value result : impl_->b.ApplyAll(made, std::move(values))) {
      results.push_back(impl_->Wrap(result, operands));
    }
  });
  return results;
}

std::vector<Value> Builder::ApplyPaddle(const std::string& type,
                                        const std::map<std::string, std::vector<Value>>& inputs,
                                        const Attributes& attributes,
                                        const std::vector<std::string>& outputs) {
  // Within a converter this means the built-in one, so that a converter can wrap it.
  return impl_->ApplyPaddle(type, inputs, attributes, outputs, impl_->is_converter);
}

}  // namespace proa
