#include <algorithm>
#include <array>

#include "backend/cpu/ordering/plans.hpp"
#include "backend/cpu/tiles/simd.hpp"

namespace ingot::cpu {
namespace {

/// How many neighbouring lines advance together when the axis is not the last.
constexpr int64_t strip_width = 256;

/// Scans `width` neighbouring lines, whose elements lie `stride` apart.
template <class T, Combine how>
void scan_strip(const void* from, void* to, int64_t length, int64_t stride, int64_t width) {
  using Total = typename ordering::Total<T>::Type;
  const T* x = static_cast<const T*>(from);
  T* y = static_cast<T*>(to);
  std::copy_n(x, width, y);
  if (stride == 1) {
    Total total = x[0];  // NOLINT(bugprone-signed-char-misuse): it is a number
    for (int64_t i = 1; i < length; ++i) y[i] = static_cast<T>(total = ordering::combined<how, Total>(total, x[i]));
    return;
  }
  std::array<Total, strip_width> totals;  // NOLINT(cppcoreguidelines-pro-type-member-init): filled as far as it is used
  std::copy_n(x, width, totals.begin());
  for (int64_t start = stride; start < length * stride; start += stride) {
#pragma omp simd
    for (int64_t i = 0; i < width; ++i) {
      y[start + i] = static_cast<T>(totals[i] = ordering::combined<how, Total>(totals[i], x[start + i]));
    }
  }
}

using ScanStrip = void (*)(const void*, void*, int64_t, int64_t, int64_t);

Launch plan_with(ScanStrip scan, const Scan& op, const SizedOp& sized) {
  const int64_t length = sized.result[op.axis];
  const int64_t stride = strides_of(sized.result)[op.axis];
  const int64_t strips = (stride + strip_width - 1) / strip_width;
  const int64_t elements = element_count(sized.result);
  const Sharing sharing(elements / (length * stride) * strips, elements);
  return {"scan", 0, [=, x = sized.inputs[0]](const Operands& operands) {
            sharing.run([&](int64_t /*part*/, int64_t first, int64_t end) {
              for (int64_t strip = first; strip < end; ++strip) {
                const int64_t column = strip % strips * strip_width;
                const size_t start = (strip / strips * length * stride + column) * size_of(x.dtype);
                scan(x.in<std::byte>(operands) + start, static_cast<std::byte*>(operands.output) + start, length,
                     stride, std::min(strip_width, stride - column));
              }
            });
          }};
}

}  // namespace

Launch plan(const Scan& op, const SizedOp& sized) {
  return for_combination<Combine::log_add_exp>(sized.inputs[0].dtype, op.combine, [&]<class T, Combine how>() {
    return plan_with(best_version<&scan_strip<T, how>, std::is_same_v<T, float> && how == Combine::add>(), op, sized);
  });
}

}  // namespace ingot::cpu
