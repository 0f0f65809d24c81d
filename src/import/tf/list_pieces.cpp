// Lists whose items differ in their leading size.
#include "import/tf/list.hpp"
#include "ops/control_flow.hpp"
#include "ops/lists.hpp"
#include "ops/ordering.hpp"

namespace ingot::tf {

List with_pieces(Builder& b, List list, Value x, Value lengths) {
  require(x.rank() > 0 && lengths.rank() == 1, "{} cannot be split by the lengths {}", x.type(), lengths.type());
  const Value count = b.size_value(lengths.shape().front(), DType::i32);
  list = resized(b, list, count);
  if (const auto sizes = contents_of(lengths)) {
    int64_t place = 0;
    for (const Value piece : b.split(x, 0, *sizes))
      list = with_item(b, list, b.size_value(place++, DType::i32), piece, false);
    return list;
  }
  b.checks.equal(b.count_of(b.reduce(Fn::add, lengths, {0}, false)), x.shape().front(),
                 "parts that add up to {} do not fill an axis of size {}");
  const Value starts = cumulative(b, Combine::add, lengths, 0, {.exclusive = true});
  const auto store = [&](const Values& state) -> Values {
    const auto entry = [&](Value entries) { return b.count_of(b.gather(entries, state[0], 0)); };
    return {b.add(state[0], 1), b.emit(SetItem{}, {state[1], state[0], b.narrow(x, 0, entry(starts), entry(lengths))})};
  };
  const auto remains = [&](const Values& state) { return b.less(state[0], count); };
  OpenSizes sizes(x.shape().begin(), x.shape().end());
  sizes.front().reset();
  list.seen = sizes;
  return stored_in(list, while_loop(b, {b.scalar(0, DType::i32), stored(b, list)}, remains, store).back());
}

Value piece_lengths(Builder& b, const List& list) {
  const Value count = length_of(b, list);
  const List source = stored_in(list, stored(b, list));
  const List lengths = resized(b, {.dtype = DType::i64, .seen = OpenSizes(), .length = 0}, count);
  const auto measure = [&](const Values& state) -> Values {
    const Value item = item_of(b, source, state[0]);
    require(item.rank() > 0, "a scalar has no length");
    return {b.add(state[0], 1),
            b.emit(SetItem{}, {state[1], state[0], b.size_value(item.shape().front(), DType::i64)})};
  };
  const auto remains = [&](const Values& state) { return b.less(state[0], count); };
  return stack_of(
      b, stored_in(lengths, while_loop(b, {b.scalar(0, DType::i32), stored(b, lengths)}, remains, measure).back()));
}

}  // namespace ingot::tf
