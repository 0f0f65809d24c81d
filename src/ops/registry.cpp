#include "ops/registry.hpp"

#include <algorithm>

#include "ops/attention.hpp"
#include "ops/block_weights.hpp"
#include "ops/effects.hpp"
#include "ops/elementwise.hpp"
#include "ops/host/registry.hpp"
#include "ops/lists.hpp"
#include "ops/matmul.hpp"
#include "ops/movement.hpp"
#include "ops/ordering_ops.hpp"
#include "ops/ports.hpp"
#include "ops/reduction.hpp"
#include "ops/regions.hpp"
#include "ops/sources.hpp"
#include "ops/suppression.hpp"
#include "ops/window.hpp"

namespace ingot {
namespace {

template <OpDefinition... Definitions>
void add(std::vector<Op>& ops) {
  (ops.emplace_back(Definitions{}), ...);
}

std::vector<Op> every_op() {
  std::vector<Op> ops = host_ops();
  add<Parameter, Constant, BlockWeights, Symbolic, Iota, Map, Cast>(ops);
  add<Reshape, Transpose, Broadcast, Slice, Concat, Pad, Gather>(ops);
  add<Reduce, Softmax, Normalize, Conv, Pool, MatMul, Attention>(ops);
  add<Scatter, Scan, TopK, SearchSorted, Suppress, FirstEqualStrings>(ops);
  add<If, While, Fused>(ops);
  add<ReadSize, Require, Assert, After, ReadState, WriteState, Seed>(ops);
  add<EmptyList, ResizeList, SetItem, InsertItem, EraseItem, ItemRank, GetItem, ListLength, JoinList, Port>(ops);
  return ops;
}

}  // namespace

Op blank_op(std::string_view name) {
  static const std::vector<Op> all = every_op();
  const auto found = std::ranges::find(all, name, &Op::name);
  require(found != all.end(), "there is no op '{}'", name);
  return *found;
}

}  // namespace ingot
