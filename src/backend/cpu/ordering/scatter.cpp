#include <algorithm>
#include <cstring>

#include "backend/cpu/ordering/plans.hpp"
#include "ops/movement.hpp"

namespace ingot::cpu {
namespace {

/// Every thread reads all the indices, which only pays if each stands for this many elements.
constexpr int64_t min_shared_width = 8;

/// Applies, in order, the updates that go to rows in [first, end).
template <class T, Combine how>
void update_rows(void* result, std::span<const int> indices, const void* all_updates, int64_t width, int64_t first,
                 int64_t end) {
  const T* updates = static_cast<const T*>(all_updates);
  for (const int index : indices) {
    if (index >= first && index < end) {
      T* row = static_cast<T*>(result) + index * width;
      if (width == 1) {
        *row = ordering::combined<how>(*row, *updates);
      } else {
#pragma omp simd
        for (int64_t i = 0; i < width; ++i) row[i] = ordering::combined<how>(row[i], updates[i]);
      }
    }
    updates += width;
  }
}

/// The indices as int32, in the scratch memory if they are wider. Throws if one is out of range.
std::span<const int> checked_indices(const Scatter& op, const SizedOp& sized, const Operands& operands) {
  const SizedOp::Input& given = sized.inputs[1];
  const auto count = static_cast<size_t>(given.shape[0]);
  std::span<const int> indices(given.in<int>(operands), count);
  if (given.dtype == DType::i64) {
    auto* narrowed = reinterpret_cast<int*>(operands.scratch);
    std::ranges::transform(std::span(given.in<int64_t>(operands), count), narrowed,
                           [](int64_t index) { return static_cast<int>(std::clamp<int64_t>(index, -1, max_extent)); });
    indices = {narrowed, count};
  }
  const auto is_bad = [&](int index) { return index >= sized.result[0] || (index < 0 && !op.skips_negative); };
  if (std::ranges::any_of(indices, is_bad)) throw index_out_of_range(sized.source);
  return indices;
}

using UpdateRows = void (*)(void*, std::span<const int>, const void*, int64_t, int64_t, int64_t);

Launch plan_with(UpdateRows update, const Scatter& op, const SizedOp& sized) {
  const int64_t width = sized.result[1];
  const int64_t count = sized.inputs[1].shape[0];
  const Sharing sharing(sized.result[0], (sized.result[0] + (width < min_shared_width ? 0 : count)) * width / 2);
  return {"scatter", count * sizeof(int), [=](const Operands& operands) {
            const std::span<const int> indices = checked_indices(op, sized, operands);
            const size_t row_bytes = width * size_of(sized.inputs[0].dtype);
            sharing.run([&](int64_t /*part*/, int64_t first, int64_t end) {
              std::memcpy(static_cast<std::byte*>(operands.output) + first * row_bytes,
                          sized.inputs[0].in<std::byte>(operands) + first * row_bytes, (end - first) * row_bytes);
              update(operands.output, indices, sized.inputs[2].in<void>(operands), width, first, end);
            });
          }};
}

}  // namespace

Launch plan(const Scatter& op, const SizedOp& sized) {
  return for_combination<Combine::replace>(sized.inputs[0].dtype, op.combine, [&]<class T, Combine how>() {
    return plan_with(update_rows<T, how>, op, sized);
  });
}

}  // namespace ingot::cpu
