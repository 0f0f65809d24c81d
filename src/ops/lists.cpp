#include "ops/lists.hpp"

#include <algorithm>

namespace ingot {
namespace {

/// Far above any real sequence, and low enough that a wild count is refused before it exhausts memory.
constexpr int64_t max_list_length = int64_t{1} << 24;

void require_list(const Inference& in, bool with_number) {
  require(in[0].dtype == DType::list, "{} is not a list", in[0]);
  if (with_number) require(is_integer(in[1].dtype) && in[1].rank() == 0, "{} is not one integer", in[1]);
}

int64_t number_of(const Evaluation& in) { return in[1].to_vector<int64_t>().front(); }

bool is_set(const Tensor& item) { return item.data() != nullptr; }

void resize(Tensors& items, int64_t count) {
  require(count >= 0 && count <= max_list_length, "a list cannot have {} items; the limit is {}", count,
          max_list_length);
  items.resize(count);
}

void require_index(int64_t index, const Tensors& items) {
  require(index >= 0 && index < std::ssize(items), "a list of {} items has no item {}", items.size(), index);
}

/// The declared sizes, with those that are open taken from `example`, or 0 without one.
Ints expected_shape(std::span<const Dim> declared, const Shape& defines, const Ints& example, const Evaluation& in) {
  Ints shape;
  for (const Dim& size : declared) {
    const bool is_open = std::ranges::find(defines, size) != defines.end();
    shape.push_back(!is_open ? size.evaluate(in.bindings) : shape.size() < example.size() ? example[shape.size()] : 0);
  }
  return shape;
}

void require_item(const Tensor& item, DType dtype, const Ints& shape) {
  if (item.dtype() != dtype || item.shape() != shape)
    fail("an item of the list is {}, where {}{} is needed", item.type(), dtype, shape);
}

Ints shape_of_first_set(const Tensors& items) {
  const auto found = std::ranges::find_if(items, is_set);
  return found == items.end() ? Ints() : found->shape();
}

}  // namespace

Type ResizeList::infer(const Inference& in) {
  require_list(in, true);
  return in[0];
}

Tensor ResizeList::evaluate(const Evaluation& in) {
  Tensors items = in[0].take_items();
  resize(items, number_of(in));
  return Tensor::of_list(std::move(items));
}

Type SetItem::infer(const Inference& in) {
  require_list(in, true);
  require(in[2].dtype != DType::list, "lists of lists are not supported");
  return in[0];
}

Tensor SetItem::evaluate(const Evaluation& in) const {
  Tensors items = in[0].take_items();
  const int64_t index = number_of(in);
  if (grows && index >= std::ssize(items)) resize(items, index + 1);
  require_index(index, items);
  items[index] = in[2];
  return Tensor::of_list(std::move(items));
}

Type InsertItem::infer(const Inference& in) {
  require_list(in, false);
  require(in.inputs.size() == 2 || in[2] == Type{DType::i64, {}}, "the position must be one int64");
  return in[0];
}

Tensor InsertItem::evaluate(const Evaluation& in) {
  Tensors items = in[0].take_items();
  const int64_t count = std::ssize(items);
  const int64_t index = in.inputs.size() > 2 ? *in[2].data<int64_t>() : count;
  require(index >= -count && index <= count, "a list of {} items has no position {}", count, index);
  require(count < max_list_length, "a list cannot have more than {} items", max_list_length);
  items.insert((index < 0 ? items.end() : items.begin()) + index, in[1]);
  return Tensor::of_list(std::move(items));
}

Type EraseItem::infer(const Inference& in) {
  require_list(in, true);
  return in[0];
}

Tensor EraseItem::evaluate(const Evaluation& in) {
  Tensors items = in[0].take_items();
  const int64_t index = number_of(in) + (number_of(in) < 0 ? std::ssize(items) : 0);
  require_index(index, items);
  items.erase(items.begin() + index);
  return Tensor::of_list(std::move(items));
}

Type ItemRank::infer(const Inference& in) {
  require_list(in, true);
  return {DType::i64, {}};
}

Tensor ItemRank::evaluate(const Evaluation& in) {
  const Tensors& items = in[0].items();
  if (!items.empty()) require_index(number_of(in), items);
  return Tensor::of<int64_t>({}, {items.empty() ? 0 : std::ssize(items[number_of(in)].shape())});
}

Type GetItem::infer(const Inference& in) const {
  require_list(in, true);
  return type;
}

Tensor GetItem::evaluate(const Evaluation& in) const {
  const Tensors& items = in[0].items();
  require_index(number_of(in), items);
  const Tensor& item = items[number_of(in)];
  const Ints shape = expected_shape(type.shape, defines, is_set(item) ? item.shape() : shape_of_first_set(items), in);
  if (!is_set(item)) return in.item_memory->zeros(type.dtype, shape);
  require_item(item, type.dtype, shape);
  return item;
}

Type ListLength::infer(const Inference& in) {
  require_list(in, false);
  return {DType::i64, {}};
}

Type JoinList::infer(const Inference& in) const {
  require_list(in, false);
  require(type.rank() > 0, "joined items need a leading axis");
  return type;
}

Tensor JoinList::evaluate(const Evaluation& in) const {
  const Tensors& items = in[0].items();
  const auto rows_of = [&](const Tensor& item) { return stacks ? 1 : item.shape().empty() ? 0 : item.shape().front(); };
  Ints example = shape_of_first_set(items);
  if (stacks || example.empty()) example.insert(example.begin(), 0);
  example.front() = 0;
  for (const Tensor& item : items) example.front() += rows_of(item);
  const Ints shape = expected_shape(type.shape, defines, example, in);
  require(shape.front() == example.front(), "the list has {} rows, where {} are needed", example.front(),
          shape.front());

  Tensor result = in.item_memory->zeros(type.dtype, shape);
  const auto row_bytes = strides_of(shape).front() * static_cast<int64_t>(size_of(type.dtype));
  int64_t row = 0;
  for (const Tensor& item : items) {
    Ints item_shape(shape.begin() + (stacks ? 1 : 0), shape.end());
    if (!stacks) item_shape.front() = rows_of(item);
    if (is_set(item)) {
      require_item(item, type.dtype, item_shape);
      in.item_memory->copy(result.data() + row * row_bytes, item.data(), item.bytes().size());
    }
    row += rows_of(item);
  }
  return result;
}

}  // namespace ingot
