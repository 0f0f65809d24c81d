#pragma once

#include "ir/tensor.hpp"

namespace ingot::test {

/// A tensor with every bit set: NaN in each float type.
Tensor poisoned(DType dtype, const Ints& shape);

/// A copy of a tensor between two poisoned margins. A stray read spoils the result, and a stray write is reported.
class GuardedBuffer {
 public:
  /// In host memory if `stream` is null, and otherwise on the GPU.
  GuardedBuffer(const Tensor& contents, void* stream);

  void* address() const { return static_cast<char*>(memory_.get()) + margin_; }
  /// The elements as they are now. Fails the test if a margin has changed.
  Tensor read() const;

 private:
  void transfer(void* to, const void* from) const;

  Tensor original_;
  void* stream_;
  size_t margin_;
  size_t bytes_;
  std::shared_ptr<void> memory_;
};

}  // namespace ingot::test
