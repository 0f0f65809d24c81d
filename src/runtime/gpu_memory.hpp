// The GPU memory that Context::run needs beside the arena.
#pragma once

#include "ingot/array.hpp"

namespace ingot {

/// The GPU's side of one host input or output. It grows, and is reused by later calls.
class StagingBuffer {
 public:
  /// Valid until the next call.
  Array view(DType dtype, const Sizes& shape, Device gpu);

 private:
  std::shared_ptr<void> memory_;
  std::size_t capacity_ = 0;
};

/// Memory for a result that the caller keeps, usable in the order of `stream`. Nobody knows which streams will read
/// it, so it returns to the pool only once the GPU is idle.
Array allocate_result(DType dtype, const Sizes& shape, Device gpu, std::shared_ptr<void> stream);

/// Queues a copy between arrays of one size, of which at least one is on `gpu`.
void queue_copy(const Array& from, const Array& to, Device gpu, Stream stream);

}  // namespace ingot
