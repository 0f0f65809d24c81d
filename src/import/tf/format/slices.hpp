// The slices in which a checkpoint keeps a partitioned variable, or one that a sharding policy has cut up.
#pragma once

#include "ir/tensor.hpp"

namespace ingot::tf {

/// A part of one axis. A length of -1 means all of it.
struct Extent {
  int64_t start = 0;
  int64_t length = -1;
};
using Extents = std::vector<Extent>;

/// A TensorSliceProto.
Extents decode_extents(std::string_view message);
/// Such as "10 4 5,5:-": the whole shape, then the extents.
Extents parse_extents(std::string_view text);
/// The key under which the index lists this slice of the tensor `name`.
std::string slice_key(std::string_view name, const Extents& extents);

struct Box {
  Ints starts;
  Ints sizes;
  bool operator==(const Box&) const = default;
};

/// Throws unless the extents lie within `shape`.
Box box_of(const Extents& extents, const Ints& shape);
Box overlap(const Box& a, const Box& b);
/// The elements in `wanted`, which the parts must cover.
Tensor assembled(DType dtype, const Box& wanted, const std::vector<std::pair<Box, Tensor>>& parts);

}  // namespace ingot::tf
