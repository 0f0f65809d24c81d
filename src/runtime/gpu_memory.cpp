#include "runtime/gpu_memory.hpp"

#include <cstring>

#include "backend/cpu/threads.hpp"
#include "backend/cuda/device.hpp"
#include "ir/type.hpp"

namespace ingot {
namespace {

/// At least 1, so that an empty array has an address too.
size_t bytes_for(DType dtype, const Sizes& shape) { return std::max<size_t>(element_count(shape) * size_of(dtype), 1); }

// The driver copies pageable memory on one thread, at a fraction of the bus's speed. So large arrays pass through
// pinned memory, which several threads fill piece by piece while the GPU takes the piece before.
constexpr size_t fewest_pinned_bytes = size_t{2} << 20U;
constexpr size_t most_pinned_bytes = size_t{1} << 30U;
constexpr size_t piece_bytes = size_t{4} << 20U;

void copy_on_threads(std::byte* to, const std::byte* from, size_t bytes) {
  static const int threads = std::min(cpu::usable_cores(), 8);
  const cpu::ThreadCountScope scope(threads);
  cpu::any_thread([&](size_t thread, size_t team) {
    const size_t start = bytes * thread / team;
    std::memcpy(to + start, from + start, bytes * (thread + 1) / team - start);
    return false;
  });
}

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

std::byte* StagingBuffer::pinned_for(const Array& array, Device gpu) {
  if (array.device().is_gpu() || array.bytes() < fewest_pinned_bytes || capacity_ > most_pinned_bytes) return nullptr;
  if (!pinned_) pinned_ = cuda::allocate_pinned(gpu.index, capacity_);
  return static_cast<std::byte*>(pinned_.get());
}

void StagingBuffer::upload(const Array& input, const Array& view, Stream stream) {
  std::byte* pinned = pinned_for(input, view.device());
  if (!pinned) return queue_copy(input, view, view.device(), stream);
  for (size_t start = 0; start < input.bytes(); start += piece_bytes) {
    const size_t bytes = std::min(piece_bytes, input.bytes() - start);
    copy_on_threads(pinned + start, input.data<std::byte>() + start, bytes);
    cuda::copy(view.device().index, view.data<std::byte>() + start, pinned + start, bytes, stream);
  }
}

void StagingBuffer::download(const Array& view, const Array& result, Stream stream) {
  std::byte* pinned = pinned_for(result, view.device());
  if (!pinned) return queue_copy(view, result, view.device(), stream);
  cuda::copy(view.device().index, pinned, view.data(), view.bytes(), stream);
  cuda::synchronize(view.device().index, stream);
  copy_on_threads(result.data<std::byte>(), pinned, result.bytes());
}

Array allocate_result(DType dtype, const Sizes& shape, Device gpu, std::shared_ptr<void> stream) {
  const auto memory = std::make_shared<const ResultMemory>(gpu, bytes_for(dtype, shape), std::move(stream));
  return {dtype, shape, memory->address(), gpu, memory};
}

void queue_copy(const Array& from, const Array& to, Device gpu, Stream stream) {
  if (from.size() > 0) cuda::copy(gpu.index, to.data(), from.data(), from.bytes(), stream);
}

}  // namespace ingot
