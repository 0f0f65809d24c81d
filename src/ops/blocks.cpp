#include "ops/blocks.hpp"

namespace ingot {
namespace {

void require_blocks(Value x, int64_t block) {
  require(x.rank() == 4, "{} is not a batch of images", x.type());
  require(block > 0 && block <= max_extent, "the block size must be positive, not {}", block);
}

Dim exact_quotient(Builder& b, const Dim& size, int64_t divisor) {
  b.checks.non_negative(-(size % divisor), "a size of {} is not a multiple of {}", {size, divisor});
  return size / divisor;
}

/// Takes the axes of the deep tensor to [batch, height, block row, width, block column, channel].
Ints spreading(BlockOrder order) {
  return order == BlockOrder::block_major ? Ints{0, 1, 3, 2, 4, 5} : Ints{0, 1, 4, 2, 5, 3};
}

}  // namespace

Value depth_to_space(Builder& b, Value x, int64_t block, BlockOrder order) {
  require_blocks(x, block);
  const Shape& in = x.shape();
  const Dim channels = exact_quotient(b, in[3], block * block);
  const Shape spread = {in[0], in[1], block, in[2], block, channels};
  const Value deep = b.reshape(x, permuted(spread, inverse_permutation(spreading(order))));
  return b.reshape(b.transpose(deep, spreading(order)), {in[0], in[1] * block, in[2] * block, channels});
}

Value space_to_depth(Builder& b, Value x, int64_t block, BlockOrder order) {
  require_blocks(x, block);
  const Shape& in = x.shape();
  const Dim height = exact_quotient(b, in[1], block);
  const Dim width = exact_quotient(b, in[2], block);
  const Value spread = b.reshape(x, {in[0], height, block, width, block, in[3]});
  const Value deep = b.transpose(spread, inverse_permutation(spreading(order)));
  return b.reshape(deep, {in[0], height, width, in[3] * block * block});
}

}  // namespace ingot
