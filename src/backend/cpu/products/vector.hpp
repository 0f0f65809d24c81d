#pragma once

namespace ingot::cpu {

/// GCC's vector of `lanes` numbers, which may lie anywhere among plain ones. As a template argument it would lose that.
template <class Number, int lanes>
struct Unaligned {
  using Vector [[gnu::vector_size(lanes * sizeof(Number)), gnu::aligned(sizeof(Number)), gnu::may_alias]] = Number;
};

}  // namespace ingot::cpu
