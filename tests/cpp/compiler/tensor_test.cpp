#include "ir/tensor.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace ingot {
namespace {

/// Bit patterns from all over the type's range, NaNs included.
Tensor scrambled(DType dtype, Ints shape) {
  Tensor tensor(dtype, std::move(shape));
  std::uint64_t state = 1;
  for (char& byte : std::span(tensor.data<char>(), tensor.bytes().size())) {
    state = state * 6364136223846793005U + 1;
    byte = static_cast<char>(state >> 56U);
  }
  return tensor;
}

TEST(Tensor, TransposesMoveEachElement) {
  for (const DType dtype : {DType::u8, DType::f16, DType::f32, DType::f64}) {
    const Tensor x = scrambled(dtype, {70, 1, 67, 2});
    const auto width = size_of(dtype);
    for (const Ints& perm : std::vector<Ints>{{2, 1, 0, 3}, {2, 3, 1, 0}, {3, 2, 1, 0}, {1, 0, 2, 3}, {0, 3, 1, 2}}) {
      const Ints strides = permuted(strides_of(x.shape()), perm);
      Tensor y(dtype, permuted(x.shape(), perm));
      copy_strided(y.shape(), x, {0, strides}, y, {0, strides_of(y.shape())});
      std::string expected;
      for_each_index(y.shape(),
                     [&](const Ints& i) { expected += x.bytes().substr(offset_of(i, strides) * width, width); });
      EXPECT_TRUE(y.bytes() == expected) << format("{} by {}", dtype, perm);
    }
  }
}

TEST(Tensor, VectorCastsRoundAsScalarOnesDo) {
  const Tensor x = scrambled(DType::f32, {50'003});
  const auto check = [&]<class Half>() {
    std::vector<Half> expected(x.size());
    std::transform(x.data<float>(), x.data<float>() + x.size(), expected.begin(), [](float a) { return Half(a); });
    EXPECT_TRUE(x.cast(dtype_of<Half>).bytes() == Tensor::of(x.shape(), expected).bytes());
  };
  check.operator()<Float16>();
  check.operator()<BFloat16>();
  check.operator()<Float8>();
}

}  // namespace
}  // namespace ingot
