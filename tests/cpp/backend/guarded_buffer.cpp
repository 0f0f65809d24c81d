#include "backend/guarded_buffer.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <cstring>

#include "backend/cuda/device.hpp"

namespace ingot::test {
namespace {

constexpr char poison = '\xff';

/// Differs from one buffer to the next, so a replay has new addresses even if the allocator repeats itself.
size_t next_margin() {
  static std::atomic<size_t> count = 0;
  return 256 * (4 + count++ % 61);
}

}  // namespace

Tensor poisoned(DType dtype, const Ints& shape) {
  Tensor tensor(dtype, shape);
  std::memset(tensor.data(), poison, tensor.bytes().size());
  return tensor;
}

GuardedBuffer::GuardedBuffer(const Tensor& contents, void* stream)
    : original_(contents),
      stream_(stream),
      margin_(next_margin()),
      bytes_(contents.bytes().size() + 2 * margin_),
      memory_(stream ? cuda::allocate(0, bytes_) : std::shared_ptr<void>(std::malloc(bytes_), std::free)) {
  const std::string margin(margin_, poison);
  transfer(memory_.get(), (margin + std::string(contents.bytes()) + margin).data());
}

Tensor GuardedBuffer::read() const {
  const auto image = std::make_shared<std::string>(bytes_, '\0');
  transfer(image->data(), memory_.get());
  EXPECT_GE(image->find_first_not_of(poison), margin_) << "a write before " << original_.type().text();
  EXPECT_EQ(image->find_first_not_of(poison, bytes_ - margin_), std::string::npos)
      << "a write after " << original_.type().text();
  return {original_.dtype(), original_.shape(), std::string_view(*image).substr(margin_, bytes_ - 2 * margin_), image};
}

void GuardedBuffer::transfer(void* to, const void* from) const {
  if (!stream_) {
    std::memcpy(to, from, bytes_);
    return;
  }
  cuda::copy(0, to, from, bytes_, stream_);
  cuda::synchronize(0, stream_);
}

}  // namespace ingot::test
