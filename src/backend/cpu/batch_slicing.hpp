// A large batch runs as several small ones, whose tensors stay in cache from one step to the next.
#pragma once

#include "backend/common/schedule.hpp"

namespace ingot::cpu {

/// The symbol that leads the shape of every output, if each item along it provably has its own result.
std::optional<Dim> independent_batch(const Graph& graph);

/// One call as several in a row, on consecutive items of the inputs and outputs.
struct Slicing {
  struct Slice {
    Bindings bindings;
    int64_t first_item = 0;
  };
  std::vector<Slice> slices;
  std::vector<size_t> item_bytes;  ///< For each buffer, 0 unless it is a batched input or output.
};

/// A single slice if there is no `batch`, or if it is small.
Slicing slice_batch(const Schedule& schedule, const std::optional<Dim>& batch, const Bindings& bindings, int threads);

}  // namespace ingot::cpu
