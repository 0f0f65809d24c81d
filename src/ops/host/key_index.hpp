#pragma once

#include "ir/tensor.hpp"

namespace ingot {

/// A hash index into a vector of strings or integers.
class KeyIndex {
 public:
  static constexpr int64_t absent = -1;

  explicit KeyIndex(Tensor keys);

  const Tensor& keys() const { return keys_; }
  /// The first place among the keys of each of `queries`, which have their type.
  Ints find(const Tensor& queries) const;

 private:
  /// Half of the hash sits beside the place, so that a probe seldom touches a key that differs.
  struct Slot {
    std::uint32_t hash_tag = 0;
    std::int32_t place = absent;
  };
  /// Calls `visit(i, slot, hash_tag)` with the slot that holds element i of `queries`, or else the free one where it
  /// belongs.
  template <class Visit>
  void probe_each(const Tensor& queries, Visit&& visit) const;

  Tensor keys_;
  std::vector<Slot> slots_;
};

}  // namespace ingot
