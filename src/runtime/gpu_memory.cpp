#include "runtime/gpu_memory.hpp"

#include "backend/cuda/device.hpp"
#include "ir/type.hpp"

namespace ingot {
namespace {

/// At least 1, so that an empty array has an address too.
size_t bytes_for(DType dtype, const Sizes& shape) { return std::max<size_t>(element_count(shape) * size_of(dtype), 1); }

class ResultMemory {
 public:
  ResultMemory(Device gpu, size_t bytes, std::shared_ptr<void> stream)
      : gpu_(gpu), stream_(std::move(stream)), memory_(cuda::allocate_in_stream(gpu.index, bytes, stream_.get())) {}
  ResultMemory(const ResultMemory&) = delete;
  ResultMemory& operator=(const ResultMemory&) = delete;
  ~ResultMemory() { cuda::drain(gpu_.index); }

  void* address() const { return memory_.get(); }

 private:
  Device gpu_;
  std::shared_ptr<void> stream_;  // The memory is freed on it, perhaps after the engine is gone.
  std::shared_ptr<void> memory_;
};

}  // namespace

Array StagingBuffer::view(DType dtype, const Sizes& shape, Device gpu) {
  if (const size_t bytes = bytes_for(dtype, shape); bytes > capacity_) {
    *this = {};
    memory_ = cuda::allocate(gpu.index, bytes);
    capacity_ = bytes;
  }
  return {dtype, shape, memory_.get(), gpu};
}

Array allocate_result(DType dtype, const Sizes& shape, Device gpu, std::shared_ptr<void> stream) {
  const auto memory = std::make_shared<const ResultMemory>(gpu, bytes_for(dtype, shape), std::move(stream));
  return {dtype, shape, memory->address(), gpu, memory};
}

void queue_copy(const Array& from, const Array& to, Device gpu, Stream stream) {
  if (from.size() > 0) cuda::copy(gpu.index, to.data(), from.data(), from.bytes(), stream);
}

}  // namespace ingot
