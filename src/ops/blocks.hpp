// Trading channels for square blocks of pixels. Tensors are [batch, height, width, channels].
#pragma once

#include "ops/builder.hpp"

namespace ingot {

/// How a deep tensor's channels are numbered.
enum class BlockOrder : std::uint8_t {
  block_major,    ///< [row in the block, column in the block, channel]: TensorFlow, and ONNX's "DCR".
  channel_major,  ///< [channel, row in the block, column in the block]: PyTorch, and ONNX's "CRD".
};

Value depth_to_space(Builder& b, Value x, int64_t block, BlockOrder order = BlockOrder::block_major);
Value space_to_depth(Builder& b, Value x, int64_t block, BlockOrder order = BlockOrder::block_major);

}  // namespace ingot
