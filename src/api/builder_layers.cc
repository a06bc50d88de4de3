// The builder's familiar operations.

#include "api/attributes.h"
#include "api/builder_impl.h"
#include "formats/idioms.h"
#include "ops/layers.h"
#include "ops/resampling.h"
#include "ops/sequence.h"
#include "ops/sparse.h"

namespace proa {

namespace compose = core::compose;
using core::Require;
using core::Values;

namespace {

/// The operator `T` with the member `fn` set by its name.
template <class T>
T WithFn(const std::string& name) {
  return *core::MakeOp(std::string(T::kName), {{"fn", name}}, {}).template As<T>();
}

core::Window WindowOf(std::array<int64_t, 2> size, std::array<int64_t, 2> strides,
                      std::array<int64_t, 2> padding, std::array<int64_t, 2> dilations = {1, 1}) {
  return {{size[0], strides[0], dilations[0], padding[0], padding[0]},
          {size[1], strides[1], dilations[1], padding[1], padding[1]}};
}

core::Value ChannelsLast(core::GraphBuilder& b, core::Value image) {
  Require(image.rank() == 4, "an image must have 4 axes, got {}", image.type());
  return compose::ToChannelsLast(b, image);
}

/// The sparse matrix, or its transpose, times a dense matrix or vector.
core::Value SparseProduct(core::GraphBuilder& b, Value::Impl::Sparse& sparse, bool transposed,
                          core::Value dense) {
  Require(dense.dtype() == DType::kFloat32 && (dense.rank() == 1 || dense.rank() == 2),
          "a sparse matrix multiplies a float32 vector or matrix, not {}", dense.type());
  b.sizes().RequireEqual(dense.dim(0), sparse.shape[transposed ? 0 : 1],
                         "the inner size of the product");
  Values& lines = sparse.lines[transposed ? 1 : 0];
  if (lines.empty())
    lines = sparse.make_lines(transposed ? SparseFormat::kCsc : SparseFormat::kCsr);
  const core::Value matrix = dense.rank() == 1 ? compose::Unsqueeze(b, dense, {1}) : dense;
  const core::Value product =
      b.AddNode(core::SparseMatMul{}, {lines[0], lines[1], lines[2], matrix})[0];
  return dense.rank() == 1 ? compose::Squeeze(b, product, {1}) : product;
}

}  // namespace

Value Builder::Add(const Value& a, const Value& b) {
  return impl_->Step("Add", {a, b},
                     [&](const Values& x) { return compose::Add(impl_->b, x[0], x[1]); });
}

Value Builder::Sub(const Value& a, const Value& b) {
  return impl_->Step("Sub", {a, b},
                     [&](const Values& x) { return compose::Sub(impl_->b, x[0], x[1]); });
}

Value Builder::Mul(const Value& a, const Value& b) {
  return impl_->Step("Mul", {a, b},
                     [&](const Values& x) { return compose::Mul(impl_->b, x[0], x[1]); });
}

Value Builder::Div(const Value& a, const Value& b) {
  return impl_->Step("Div", {a, b},
                     [&](const Values& x) { return compose::Div(impl_->b, x[0], x[1]); });
}

Value Builder::Activation(const Value& x, const std::string& name) {
  return impl_->Step("Activation", {x}, [&](const Values& in) {
    return impl_->b.Apply(name == "relu"         ? core::Unary::Relu()
                          : name == "hard_swish" ? core::Unary::HardSwish()
                                                 : WithFn<core::Unary>(name),
                          in);
  });
}

Value Builder::Cast(const Value& x, DType dtype) {
  return impl_->Step("Cast", {x},
                     [&](const Values& in) { return compose::CastTo(impl_->b, in[0], dtype); });
}

Value Builder::MatMul(const Value& a, const Value& b, const MatMulOptions& options) {
  core::GraphBuilder& builder = impl_->b;
  const auto flipped = [&](core::Value x, bool transposed) {
    return transposed ? core::idioms::MatrixTransposed(builder, x) : x;
  };
  if (a && a.info().sparse) {
    return impl_->Step("MatMul", {b}, [&](const Values& x) {
      return SparseProduct(builder, *impl_->Own(a).sparse, options.transpose_a,
                           flipped(x[0], options.transpose_b));
    });
  }
  if (b && b.info().sparse) {
    return impl_->Step("MatMul", {a}, [&](const Values& x) {
      const core::Value dense = flipped(x[0], !options.transpose_a);
      return flipped(SparseProduct(builder, *impl_->Own(b).sparse, !options.transpose_b, dense),
                     true);
    });
  }
  return impl_->Step("MatMul", {a, b}, [&](const Values& x) {
    return compose::MatrixProduct(builder, flipped(x[0], options.transpose_a),
                                  flipped(x[1], options.transpose_b));
  });
}

Value Builder::Conv(const Value& x, const Value& weights, const Value& bias,
                    const ConvOptions& options) {
  return impl_->Step("Conv", {x, weights}, [&](const Values& in) {
    core::GraphBuilder& b = impl_->b;
    const std::optional<Shape> filter = core::Constants(in[1].shape());
    Require(filter && filter->size() == 4, "the weights must have 4 fixed sizes, got {}",
            in[1].type());
    const core::Conv conv = {
        WindowOf({(*filter)[2], (*filter)[3]}, options.strides, options.padding, options.dilations),
        options.groups};
    return compose::ToChannelsFirst(
        b, b.Apply(conv, {ChannelsLast(b, in[0]), compose::ConvWeights(b, in[1]),
                          impl_->Dense(bias).value}));
  });
}

Value Builder::Pool(const Value& x, const PoolOptions& options) {
  return impl_->Step("Pool", {x}, [&](const Values& in) {
    const core::Op pool =
        core::Pool{.window = WindowOf(options.window, options.strides, options.padding)};
    return compose::ToChannelsFirst(impl_->b,
                                    impl_->b.Apply(pool.With({{"kind", std::vector{options.kind}}}),
                                                   {ChannelsLast(impl_->b, in[0])}));
  });
}

Value Builder::Softmax(const Value& x, int64_t axis) {
  return impl_->Step("Softmax", {x},
                     [&](const Values& in) { return compose::SoftmaxOver(impl_->b, in[0], axis); });
}

Value Builder::LayerNorm(const Value& x, const Value& scale, const Value& bias, float epsilon) {
  return impl_->Step("LayerNorm", {x}, [&](const Values& in) {
    return compose::LayerNormFrom(impl_->b, in[0], -1, impl_->Dense(scale).value,
                                  impl_->Dense(bias).value, epsilon);
  });
}

Value Builder::Reduce(const Value& x, const std::string& fn, const std::vector<int64_t>& axes,
                      bool keep_axes) {
  return impl_->Step("Reduce", {x}, [&](const Values& in) {
    return compose::Reduced(impl_->b, in[0], WithFn<core::Reduce>(fn).fn, axes, keep_axes);
  });
}

Value Builder::Reshape(const Value& x, const std::vector<Size>& shape) {
  return impl_->Step("Reshape", {x}, [&](const Values& in) {
    return compose::ReshapedWithWildcards(impl_->b, in[0], impl_->sizes.Read(shape),
                                          /*zero_copies=*/false);
  });
}

Value Builder::Transpose(const Value& x, const std::vector<int64_t>& permutation) {
  return impl_->Step("Transpose", {x}, [&](const Values& in) {
    return compose::Transposed(impl_->b, in[0], permutation);
  });
}

Value Builder::Concat(const std::vector<Value>& parts, int64_t axis) {
  return impl_->Step("Concat", parts,
                     [&](const Values& in) { return compose::Concatenate(impl_->b, in, axis); });
}

Value Builder::Slice(const Value& x, int64_t axis, const Size& start, const Size& end,
                     int64_t step) {
  return impl_->Step("Slice", {x}, [&](const Values& in) {
    return compose::Sliced(impl_->b, in[0], axis, impl_->sizes.Read(start), impl_->sizes.Read(end),
                           step);
  });
}

Value Builder::Gather(const Value& x, const Value& indices, int64_t axis) {
  return impl_->Step("Gather", {indices, x},
                     [&](const Values& in) { return compose::Take(impl_->b, in[1], in[0], axis); });
}

Value Builder::SequencePool(const Value& x, const std::string& fn) {
  Value result;
  impl_->Step("SequencePool", [&] {
    auto [value, lod, image_sides] = impl_->Dense(x);
    Require(!lod.empty(), "the operand must be ragged, but has no LoD");
    const core::Value pooled = impl_->b.Apply(WithFn<core::SequencePool>(fn), {value, lod.back()});
    lod.pop_back();
    result = impl_->Wrap({pooled, lod});
  });
  return result;
}

}  // namespace proa
