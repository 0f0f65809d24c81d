#pragma once

#include "ir/tensor.hpp"

namespace ingot {

/// Numbers as a model's file holds them. It may write true as any byte other than 0, where kernels need a 1.
inline Tensor stored_tensor(DType dtype, Ints shape, std::string_view bytes, std::shared_ptr<const void> owner) {
  return Tensor(dtype == DType::boolean ? DType::u8 : dtype, std::move(shape), bytes, std::move(owner)).cast(dtype);
}

}  // namespace ingot
