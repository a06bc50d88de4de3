#include "ops/fourier.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "tensor/elements.h"

namespace proa::core {
namespace {

struct Complex {
  double real = 0;
  double imaginary = 0;
};

constexpr int64_t kComplexFloats = sizeof(Complex) / sizeof(float);

/// The point `k / n` of the way around the unit circle. Those on the axes are exact.
Complex RootOfUnity(int64_t k, int64_t n) {
  constexpr std::array<Complex, 4> kQuarters = {{{1, 0}, {0, 1}, {-1, 0}, {0, -1}}};
  if (4 * k % n == 0) return kQuarters[4 * k / n];
  const double angle = 2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(n);
  return {std::cos(angle), std::sin(angle)};
}

int64_t SmallestFactor(int64_t n) {
  for (int64_t factor = 2; factor * factor <= n; ++factor) {
    if (n % factor == 0) return factor;
  }
  return n;
}

/// Cooley and Tukey's recursion: transforms every `step`th element of `x` into `y`. `roots` has
/// those of the whole length, and `spare` as much room as `y`.
void Transform(const Complex* x, int64_t step, std::span<const Complex> roots, Complex* y,
               Complex* spare) {
  const int64_t whole = std::ssize(roots);
  const int64_t n = whole / step;
  if (n == 1) {
    *y = *x;
    return;
  }
  const int64_t parts = SmallestFactor(n);
  const int64_t length = n / parts;
  for (int64_t part = 0; part < parts; ++part) {
    Transform(x + part * step, step * parts, roots, spare + part * length, y + part * length);
  }
  for (int64_t k = 0, own = 0; k < n; ++k, own = own + 1 < length ? own + 1 : 0) {
    Complex sum = spare[own];
    for (int64_t part = 1, root = 0; part < parts; ++part) {
      root += k * step;
      if (root >= whole) root -= whole;
      const auto [a, b] = spare[part * length + own];
      const auto [c, d] = roots[root];
      sum = {sum.real + a * c - b * d, sum.imaginary + a * d + b * c};
    }
    y[k] = sum;
  }
}

}  // namespace

void Fourier::Visit(Fields& field) { field("inverse", inverse); }

TensorType Fourier::Infer(const Operands& in) const {
  const Value x = in[0].dtype() == DType::kFloat64 ? in[0] : in.Float(0);
  Require(x.rank() >= 2 && x.dim(-1) == 2, "{} does not hold complex numbers", x.type());
  return x.type();
}

void Fourier::Reference(const Call& call) const {
  const View x = call.inputs[0];
  const int64_t n = x.shape[x.rank() - 2];
  const std::span roots(reinterpret_cast<Complex*>(call.workers.SharedScratch(n * kComplexFloats)),
                        n);
  for (int64_t k = 0; k < n; ++k) roots[k] = RootOfUnity(inverse ? k : (n - k) % n, n);
  const double divisor = inverse ? static_cast<double>(n) : 1;

  const auto transform_lines = [&](Range lines, float* scratch) {
    auto* const from = reinterpret_cast<Complex*>(scratch);
    Complex* const to = from + n;
    VisitAmong<float, double>(x.dtype, [&]<class T>(T) {
      for (int64_t line = lines.begin; line < lines.end; ++line) {
        const T* in = x.as<T>() + line * n * 2;
        T* out = call.outputs[0].as<T>() + line * n * 2;
        for (int64_t k = 0; k < n; ++k) from[k] = {in[2 * k], in[2 * k + 1]};
        Transform(from, 1, roots, to, to + n);
        for (int64_t k = 0; k < n; ++k) {
          out[2 * k] = static_cast<T>(to[k].real / divisor);
          out[2 * k + 1] = static_cast<T>(to[k].imaginary / divisor);
        }
      }
    });
  };
  call.workers.ForRanges(x.rows() / n, 50 * x.size(), 3 * n * kComplexFloats, transform_lines);
}

}  // namespace proa::core
