#pragma once

#include <map>
#include <mutex>

#include "flow/program.hpp"

namespace ingot::flow {

/// A value between actions, in host memory, on the GPU, or both. It is copied across at most once.
struct Cell {
  std::optional<Tensor> host = {};
  std::optional<Tensor> gpu = {};

  const Tensor& any() const { return host ? *host : *gpu; }
};
using CellPtr = std::shared_ptr<Cell>;

CellPtr make_cell(Placed placed);

/// The GPU memory of one executor's cells. Its work is all on one stream at a time, so a block can be reused as soon as
/// its cell is dropped; and equal calls get equal addresses, so their CUDA graphs need no update.
class GpuMemory final : public ItemMemory {
 public:
  explicit GpuMemory(int device) : device_(device) {}

  void use_stream(void* stream) { stream_ = stream; }
  Tensor allocate(DType dtype, Ints shape);
  Tensor zeros(DType dtype, Ints shape) override;
  /// Queues a copy between any two of host and GPU memory.
  void copy(void* to, const void* from, size_t bytes) override;
  /// A copy on the GPU of a tensor that is anywhere.
  Tensor copy_of(const Tensor& tensor);

 private:
  using Blocks = std::map<size_t, std::vector<std::shared_ptr<void>>>;

  int device_;
  void* stream_ = nullptr;
  std::shared_ptr<Blocks> idle_ = std::make_shared<Blocks>();  ///< By size.
};

/// Keeps the large host blocks of one executor's cells, whose pages the C library would give back and fault in again
/// with each call. A block may leave with a result, and return from any thread.
class HostBlocks {
 public:
  /// The elements are not set.
  Tensor allocate(DType dtype, const Ints& shape);

 private:
  struct Idle {
    std::mutex mutex;
    std::multimap<size_t, std::shared_ptr<std::byte>> by_size;
    size_t bytes = 0;
  };

  std::shared_ptr<Idle> idle_ = std::make_shared<Idle>();
};

/// `tensor` if nothing else refers to its memory, or else a copy. Strings always get bytes of their own.
/// A list stays as it is, since its items may lie on the GPU.
Tensor detached(const Tensor& tensor);

}  // namespace ingot::flow
