#include <numbers>
#include <numeric>

#include "ops/compose_sequence.h"
#include "ops/padding.h"
#include "ops/sequence.h"
#include "support/cases.h"
#include "support/choices.h"

namespace proa::core::testing {
namespace {

using namespace compose;
using Fn = Unary::Fn;

/// Each step returns its operand if it does not apply. Values stay near 1, so that no step blows
/// up the rounding errors of those before it.
class GraphGrower {
 public:
  explicit GraphGrower(Network& net) : net_(net), b_(net.b), random_(net.random) {}

  void Grow() {
    using Step = Value (GraphGrower::*)(Value);
    Value x = Start();
    for (int64_t steps = random_.Int(2, 12); steps > 0; --steps) {
      earlier_.push_back(x);
      using G = GraphGrower;
      const Step step =
          random_.OneOf<Step>({&G::Activated, &G::Activated, &G::Scaled, &G::Scaled, &G::Joined,
                               &G::Joined, &G::OnImage, &G::OnImage, &G::OnImage, &G::OnImage,
                               &G::Projected, &G::Normalized, &G::Moved, &G::Attended});
      const Value y = (this->*step)(x);
      if (Product(net_.Numbers(y.shape())) <= most_elements_) x = y;
      // A value with another reader must survive the fusions around it.
      if (random_.Int(0, 11) == 0) net_.Output(x);
    }
    net_.Output(x);
  }

 private:
  int64_t Width() { return random_.OneOf({1, 3, 4, 8, 16, 20}); }
  int64_t AnyAxis(Value x) { return random_.Int(0, x.rank() - 1); }
  Value Number(double value) { return b_.Scalar(value); }
  Value Applied(const Unary& function, Value x) { return b_.Apply(function, {x}); }
  Value Mean(Value x, const std::vector<int64_t>& axes) {
    return Reduced(b_, x, Reduce::Fn::kMean, axes, true);
  }
  Value Filters(Shape shape) {
    const float limit =
        1.5F / std::sqrt(static_cast<float>(Product(shape)) / static_cast<float>(shape.back()));
    return net_.Weights(std::move(shape), -limit, limit);
  }

  Value Input(const Shape& shape, const std::vector<int64_t>& may_vary) {
    return net_.Input(shape, random_.Flip() ? may_vary : std::vector<int64_t>());
  }

  Value Start() {
    const int64_t batch = random_.Int(1, 2);
    if (random_.Int(0, 49) == 0) {
      // Large enough to be cut into tiles.
      most_elements_ *= 30;
      return Input({1, 3, random_.Int(30, 90), random_.Int(30, 120)}, {0, 2, 3});
    }
    switch (random_.Int(0, 4)) {
      case 0: return Input({batch, random_.Int(1, 30), Width()}, {0, 1});
      case 1: return FromRagged();
      case 2: return Input({batch, random_.Int(1, 12), random_.Int(1, 12), Width()}, {0, 1, 2});
      default: return Input({batch, Width(), random_.Int(1, 12), random_.Int(1, 12)}, {0, 2, 3});
    }
  }

  Value FromRagged() {
    std::vector<int64_t> ends(random_.Int(1, 6));
    for (int64_t& length : ends) length = random_.Int(0, 5);
    ++ends.back();
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    Ragged x = {Activated(Projected(net_.Input({ends.back(), Width()}, {0}))),
                net_.Input(TensorOf(ends, {std::ssize(ends)}), {0})};
    if (random_.Flip()) x.rows = ReversedSequences(b_, x);
    if (random_.Flip()) return PaddedTo(b_, x, random_.Int(1, 6), Number(0.5));
    return b_.Apply(SequencePool{static_cast<SequencePool::Fn>(random_.Int(0, 5))},
                    {x.rows, x.ends});
  }

  Value Activated(Value x) {
    switch (random_.Int(0, 5)) {
      case 0:
        return Div(b_, Mul(b_, x, Applied(Unary::Clip(0, 6), Add(b_, x, Number(3)))), Number(6));
      case 1: return Mul(b_, Applied({Fn::kSigmoid}, x), x);
      case 2: {
        const Value erf = Applied({Fn::kErf}, Div(b_, x, Number(std::numbers::sqrt2)));
        return Mul(b_, Mul(b_, x, Add(b_, erf, Number(1))), Number(0.5));
      }
      default: return Applied(Activation(random_), x);
    }
  }

  /// By constants, one for all or one for each position on an axis.
  Value Scaled(Value x) {
    const int64_t axis = random_.OneOf({int64_t{1}, x.rank() - 1, AnyAxis(x)});
    const Shape count = {x.dim(axis).constant() && random_.Flip() ? x.dim(axis).offset() : 1};
    const auto numbers = [&] { return net_.Weights(count, 0.5F, 1.5F); };
    if (count[0] > 1 && random_.Flip())
      return BatchNorm(b_, x, axis, {numbers(), numbers(), net_.Weights(count), numbers()}, 1e-5F);
    const Value divisor = AlignToAxis(b_, numbers(), axis, x.rank());
    if (random_.Int(0, 4) == 0) return Div(b_, x, divisor);
    const Value constant = AlignToAxis(b_, net_.Weights(count), axis, x.rank());
    using enum Binary::Fn;
    return b_.Apply(Binary{random_.OneOf({kAdd, kSub, kMul, kMul, kMax})},
                    random_.Flip() ? Values{x, constant} : Values{constant, x});
  }

  Value Joined(Value x) {
    Values alike = earlier_;
    std::erase_if(alike, [&](Value other) { return other.shape() != x.shape(); });
    const Value other = alike[random_.Int(0, std::ssize(alike) - 1)];
    switch (random_.Int(0, 4)) {
      case 0: return Concatenate(b_, {other, x}, random_.OneOf({int64_t{1}, AnyAxis(x)}));
      case 1: return Mul(b_, x, Applied({Fn::kTanh}, other));
      case 2: return Sub(b_, other, x);
      default: return Add(b_, x, other);
    }
  }

  Value OnImage(Value x) {
    if (x.rank() != 4) return x;
    const auto has_channels = [&](int64_t axis) {
      return x.dim(axis).constant() && x.dim(axis).offset() <= 40;
    };
    if (has_channels(1) && (!has_channels(3) || random_.Int(0, 3) > 0))
      return ToChannelsFirst(b_, ImageLayer(ToChannelsLast(b_, x)));
    return has_channels(3) ? ImageLayer(x) : x;
  }

  Value ImageLayer(Value x) {
    const int64_t channels = x.dim(3).offset();
    const WindowAxis same = {3, 1, 1, 1, 1};
    Window window = AnyWindow(random_, false);
    window.padding = random_.OneOf({Window::Padding::kSameUpper, Window::Padding::kSameLower});
    switch (random_.Int(0, 9)) {
      case 0:
        return b_.Apply(Conv{window, channels},
                        {x, Filters({window.y.size, window.x.size, 1, channels})});
      case 1:
        return b_.Apply(Conv{window}, {x, Filters({window.y.size, window.x.size, channels, 4})});
      case 2: return b_.Apply(Conv{{same, same}}, {x, Filters({3, 3, channels, Width()})});
      case 3:
        x = b_.Apply(Pad{Pad::Mode::kConstant, {0, 1, 2, 0}, {0, 1, 0, 0}}, {x});
        return b_.Apply(Conv{{{3}, {3, 2}}}, {x, Filters({3, 3, channels, Width()})});
      case 4: return b_.Apply(Pool{AnyPoolKind(random_), {{3, 2, 1, 1, 1}, same}}, {x});
      case 5: {
        const int64_t factor = random_.OneOf({2, 4});
        x = b_.Apply(Resize{.size = {x.dim(1) * factor, x.dim(2) * factor},
                            .mode = random_.OneOf({Resize::Mode::kFloor, Resize::Mode::kLinear}),
                            .mapping = Resize::Mapping::kAsymmetric},
                     {x});
        return random_.Flip() ? x : b_.Apply(Conv{{same, same}}, {x, Filters({3, 3, channels, 3})});
      }
      case 6:
        return b_.Apply(ConvTranspose{{{2, 2}, {2, 2}}}, {x, Filters({2, 2, channels, Width()})});
      case 7: {
        const Value squeezed =
            b_.Apply(Conv{}, {Mean(x, {1, 2}), Filters({1, 1, channels, channels})});
        return Mul(b_, x, Applied(Unary::HardSigmoid(0.2F, 0.5F), squeezed));
      }
      default:
        return b_.Apply(Conv{},
                        {x, Filters({1, 1, channels, random_.Flip() ? channels : Width()})});
    }
  }

  Value Projected(Value x) {
    const Dim& depth = x.shape().back();
    if (!depth.constant() || depth.offset() > 200) return x;
    return MatrixProduct(b_, x,
                         Filters({depth.offset(), random_.Flip() ? depth.offset() : Width()}));
  }

  Value Normalized(Value x) {
    constexpr float kEpsilon = 0.1F;
    switch (random_.Int(0, 3)) {
      case 0: return SoftmaxOver(b_, x, AnyAxis(x));
      case 1: {
        const Value centered = Sub(b_, x, Mean(x, {-1}));
        const Value variance = Mean(Mul(b_, centered, centered), {-1});
        return Div(b_, centered, Applied({Fn::kSqrt}, Add(b_, variance, Number(kEpsilon))));
      }
      default: {
        const Value reduced = Reduced(b_, x, random_.OneOf({Reduce::Fn::kMean, Reduce::Fn::kMax}),
                                      {AnyAxis(x)}, true);
        return random_.Flip() ? reduced : Sub(b_, x, reduced);
      }
    }
  }

  Value Moved(Value x) {
    const int64_t axis = AnyAxis(x);
    const Dim size = x.dim(axis);
    switch (random_.Int(0, 4)) {
      case 0: return x.rank() > 2 && axis > 0 ? Flatten(b_, x, axis - 1, axis) : x;
      case 1: return x.rank() < 5 ? Unsqueeze(b_, x, {axis}) : x;
      case 2: return Sliced(b_, x, axis, 0, size, 2);
      case 3: {
        if (!size.constant() || size.offset() % 2 != 0) return x;
        Dims halves = x.shape();
        halves[axis] = size.offset() / 2;
        halves.insert(halves.begin() + axis, 2);
        return Reshaped(b_, MoveAxis(b_, Reshaped(b_, x, halves), axis, axis + 1), x.shape());
      }
      default: return MoveAxis(b_, x, axis, AnyAxis(x));
    }
  }

  Value Attended(Value x) {
    if (x.rank() != 3 || !x.dim(2).constant() || net_.Numbers(x.shape())[1] > 60) return x;
    const int64_t heads = random_.Int(1, 3);
    const int64_t depth = Width();
    const auto split = [&](const Permutation& order) {
      const Value all = MatrixProduct(b_, x, Filters({x.dim(2).offset(), heads * depth}));
      return Transposed(b_, Reshaped(b_, all, {x.dim(0), x.dim(1), heads, depth}), order);
    };
    const Value queries = split({0, 2, 1, 3});
    Value scores = Mul(b_, MatrixProduct(b_, queries, split({0, 2, 3, 1})), Number(0.2));
    if (random_.Flip()) scores = Add(b_, scores, Unsqueeze(b_, Mean(x, {2}), {1}));
    const Value mixed = MatrixProduct(b_, SoftmaxOver(b_, scores, -1), split({0, 2, 1, 3}));
    return Flatten(b_, Transposed(b_, mixed, {0, 2, 1, 3}), 2, 3);
  }

  Network& net_;
  GraphBuilder& b_;
  Random& random_;
  Values earlier_;
  int64_t most_elements_ = 8'000;
};

}  // namespace

void AddRandomGraph(Network& net) { GraphGrower(net).Grow(); }

}  // namespace proa::core::testing
