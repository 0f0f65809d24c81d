#include "flow/memory.hpp"

#include <algorithm>
#include <bit>

#include "backend/cpu/memory.hpp"
#include "backend/cuda/device.hpp"

namespace ingot::flow {

CellPtr make_cell(Placed placed) {
  auto cell = std::make_shared<Cell>();
  (placed.on_gpu ? cell->gpu : cell->host) = std::move(placed.tensor);
  return cell;
}

Tensor GpuMemory::allocate(DType dtype, Ints shape) {
  constexpr size_t smallest_block = 512;
  const auto bytes = static_cast<size_t>((Dim(element_count(shape)) * static_cast<int64_t>(size_of(dtype))).value());
  const size_t capacity = std::bit_ceil(std::max(bytes, smallest_block));
  auto& idle = (*idle_)[capacity];
  if (idle.empty()) idle.push_back(cuda::allocate(device_, capacity));
  std::shared_ptr<void> block = std::move(idle.back());
  idle.pop_back();
  const auto* address = static_cast<const char*>(block.get());
  const auto give_back = [pool = idle_, capacity, block = std::move(block)](const void*) {
    (*pool)[capacity].push_back(block);
  };
  return {dtype, std::move(shape), {address, bytes}, std::shared_ptr<const void>(address, give_back)};
}

Tensor GpuMemory::zeros(DType dtype, Ints shape) {
  Tensor tensor = allocate(dtype, std::move(shape));
  cuda::fill_with_zeros(device_, tensor.data(), tensor.bytes().size(), stream_);
  return tensor;
}

void GpuMemory::copy(void* to, const void* from, size_t bytes) { cuda::copy(device_, to, from, bytes, stream_); }

Tensor GpuMemory::copy_of(const Tensor& tensor) {
  Tensor result = allocate(tensor.dtype(), tensor.shape());
  copy(result.data(), tensor.data(), tensor.bytes().size());
  return result;
}

Tensor HostBlocks::allocate(DType dtype, const Ints& shape) {
  constexpr size_t smallest_block = size_t{64} << 10U;
  constexpr size_t most_idle_bytes = size_t{128} << 20U;
  const auto elements = static_cast<size_t>(element_count(shape));
  const size_t bytes = elements * size_of(dtype);
  if (bytes < smallest_block || elements > most_idle_bytes / size_of(dtype)) return {dtype, shape};
  const size_t capacity = std::bit_ceil(bytes);
  std::shared_ptr<std::byte> block;
  if (const std::scoped_lock lock(idle_->mutex); auto found = idle_->by_size.extract(capacity)) {
    block = std::move(found.mapped());
    idle_->bytes -= capacity;
  }
  if (!block) block = cpu::allocate(capacity);
  const auto* address = reinterpret_cast<const char*>(block.get());
  const auto give_back = [pool = std::weak_ptr(idle_), capacity, block = std::move(block)](const void*) {
    const std::shared_ptr<Idle> idle = pool.lock();
    if (!idle) return;
    const std::scoped_lock lock(idle->mutex);
    if (idle->bytes + capacity > most_idle_bytes) return;
    idle->by_size.emplace(capacity, block);
    idle->bytes += capacity;
  };
  return {dtype, shape, {address, bytes}, std::shared_ptr<const void>(address, give_back)};
}

Tensor detached(const Tensor& tensor) {
  if (tensor.dtype() == DType::list) return tensor;
  if (tensor.dtype() == DType::string) {
    return Tensor::of_strings(tensor.shape(),
                              std::vector<std::string>(tensor.strings().begin(), tensor.strings().end()));
  }
  constexpr int holders_when_alone = 2;  // The tensor, and the pointer being asked.
  if (tensor.owner().use_count() == holders_when_alone) return tensor;
  Tensor copy(tensor.dtype(), tensor.shape());
  std::ranges::copy(tensor.bytes(), copy.data<char>());
  return copy;
}

}  // namespace ingot::flow
