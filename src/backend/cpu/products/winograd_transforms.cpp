#include "backend/cpu/products/winograd_transforms.hpp"

#include <algorithm>
#include <utility>

#include "backend/cpu/products/vector.hpp"
#include "backend/cpu/tiles/simd.hpp"

namespace ingot::cpu::winograd {
namespace {

using std::int64_t;

// The polynomials are evaluated at 0, a, -a, b, -b and infinity. These points give smaller errors than 1 and 2.
constexpr float a = 0.75F;
constexpr float b = 1.5F;
constexpr float aa = a * a;
constexpr float bb = b * b;

template <int lanes>
struct InVectors {
  using Vector = typename Unaligned<float, lanes>::Vector;

  static const Vector& at(const float* place) { return *reinterpret_cast<const Vector*>(place); }
  static Vector& at(float* place) { return *reinterpret_cast<Vector*>(place); }

  // Each of these three transforms one line, whose element i is `in(i)`, into `out(i)`.
  static void input_line(const auto& in, const auto& out) {
    const Vector d0 = in(0), d1 = in(1), d2 = in(2), d3 = in(3), d4 = in(4), d5 = in(5);
    const Vector even_a = d4 - bb * d2, odd_a = d3 - bb * d1;
    const Vector even_b = d4 - aa * d2, odd_b = d3 - aa * d1;
    out(0) = aa * bb * d0 + (d4 - (aa + bb) * d2);
    out(1) = even_a + a * odd_a;
    out(2) = even_a - a * odd_a;
    out(3) = even_b + b * odd_b;
    out(4) = even_b - b * odd_b;
    out(5) = aa * bb * d1 + (d5 - (aa + bb) * d3);
  }

  static void filter_line(const auto& in, const auto& out) {
    const Vector g0 = in(0), g1 = in(1), g2 = in(2);
    constexpr float at_a = 1 / (2 * aa * (aa - bb));
    constexpr float at_b = 1 / (2 * bb * (bb - aa));
    out(0) = g0 * (1 / (aa * bb));
    out(1) = (g0 + aa * g2 + a * g1) * at_a;
    out(2) = (g0 + aa * g2 - a * g1) * at_a;
    out(3) = (g0 + bb * g2 + b * g1) * at_b;
    out(4) = (g0 + bb * g2 - b * g1) * at_b;
    out(5) = g2;
  }

  static void output_line(const auto& in, const auto& out) {
    const Vector m0 = in(0), m5 = in(5);
    const Vector even_a = in(1) + in(2), odd_a = in(1) - in(2);
    const Vector even_b = in(3) + in(4), odd_b = in(3) - in(4);
    out(0) = m0 + even_a + even_b;
    out(1) = a * odd_a + b * odd_b;
    out(2) = aa * even_a + bb * even_b;
    out(3) = m5 + a * aa * odd_a + b * bb * odd_b;
  }

  /// Transforms the columns of a square, and then its rows.
  template <int from, int to>
  static void square(const auto& line, const auto& in, const auto& out) {
    Vector half[to][from];
#pragma GCC unroll 6
    for (int x = 0; x < from; ++x) {
      line([&](int y) -> const Vector& { return in(y, x); }, [&](int y) -> Vector& { return half[y][x]; });
    }
#pragma GCC unroll 6
    for (int y = 0; y < to; ++y) {
      line([&](int x) -> const Vector& { return half[y][x]; }, [&](int x) -> Vector& { return out(y, x); });
    }
  }

  static void input(const float* const* pixels, int64_t channels, float* to, int64_t plane_step) {
    for (int64_t next = 0; next < channels; next += lanes) {
      const int64_t c = std::min(next, channels - lanes);
      square<6, 6>([](const auto& in, const auto& out) { input_line(in, out); },
                   [&](int y, int x) -> const Vector& { return at(pixels[6 * y + x] + c); },
                   [&](int y, int x) -> Vector& { return at(to + (6 * y + x) * plane_step + c); });
    }
  }

  template <int row>
  static void filter_row(const float* taps, int64_t tap_step, int64_t count, float* to, int64_t plane_step) {
    for (int64_t i = 0; i < count; i += lanes) {
      Vector half[6][3];
#pragma GCC unroll 3
      for (int x = 0; x < 3; ++x) {
        filter_line([&](int y) -> const Vector& { return at(taps + (3 * y + x) * tap_step + i); },
                    [&](int y) -> Vector& { return half[y][x]; });
      }
      filter_line([&](int x) -> const Vector& { return half[row][x]; },
                  [&](int x) -> Vector& { return at(to + x * plane_step + i); });
    }
  }

  static void filter(const float* taps, int64_t tap_step, int64_t count, int64_t row, float* to, int64_t plane_step) {
    [&]<int... rows>(std::integer_sequence<int, rows...>) {
      ((row == rows ? filter_row<rows>(taps, tap_step, count, to, plane_step) : void()), ...);
    }(std::make_integer_sequence<int, 6>());
  }

  static void output(const float* from, int64_t plane_step, int64_t channels, float* to, int64_t line_step,
                     bool* is_broken) {
    Vector zero_or_nan = {};
    for (int64_t c = 0; c < channels; c += lanes) {
      const auto pixel = [&](int y, int x) -> Vector& { return at(to + y * line_step + x * channels + c); };
      square<6, 4>([](const auto& in, const auto& out) { output_line(in, out); },
                   [&](int y, int x) -> const Vector& { return at(from + (6 * y + x) * plane_step + c); }, pixel);
      // Every plane has a part in some corner.
      zero_or_nan += (pixel(0, 0) + pixel(0, 3) + pixel(3, 0) + pixel(3, 3)) * 0;
    }
    int found = 0;
#pragma omp simd reduction(| : found)
    for (int i = 0; i < lanes; ++i) found |= static_cast<int>(zero_or_nan[i] != 0);
    if (found != 0) *is_broken = true;
  }
};

}  // namespace

const Transforms& transforms() {
  static const Transforms wide = {&Versions<&InVectors<16>::input>::avx512, &Versions<&InVectors<16>::filter>::avx512,
                                  &Versions<&InVectors<16>::output>::avx512};
  static const Transforms narrow = {&Versions<&InVectors<8>::input>::avx2, &Versions<&InVectors<8>::filter>::avx2,
                                    &Versions<&InVectors<8>::output>::avx2};
  return processor().vectors == InstructionSet::avx512 ? wide : narrow;
}

}  // namespace ingot::cpu::winograd
