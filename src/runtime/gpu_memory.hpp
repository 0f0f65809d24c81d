// The GPU memory that Context::run needs beside the arena.
#pragma once

#include "ingot/array.hpp"

namespace ingot {

/// The GPU's side of one host input or output. It grows, and is reused by later calls.
class StagingBuffer {
 public:
  /// Valid until the next call.
  Array view(DType dtype, const Sizes& shape, Device gpu);

  /// Queues the copy of an input into its view.
  void upload(const Array& input, const Array& view, Stream stream);
  /// Copies a view into a result, which is complete once the stream is.
  void download(const Array& view, const Array& result, Stream stream);

 private:
  /// Null where the driver's own copy is as quick.
  std::byte* pinned_for(const Array& array, Device gpu);

  std::shared_ptr<void> pinned_;
  std::shared_ptr<void> memory_;
  std::size_t capacity_ = 0;
};

/// Memory for a result that the caller keeps, usable in the order of `stream`. Nobody knows which streams will read
/// it, so it returns to the pool only once the GPU is idle.
Array allocate_result(DType dtype, const Sizes& shape, Device gpu, std::shared_ptr<void> stream);

/// Queues a copy between arrays of one size, of which at least one is on `gpu`.
void queue_copy(const Array& from, const Array& to, Device gpu, Stream stream);

}  // namespace ingot
