#include "ops/movement.hpp"

#include <cstring>

#include "ops/rules.hpp"

namespace ingot {
namespace {

Tensor copy_of_view(const Tensor& x, const Ints& shape, const Strided& view) {
  Tensor result(x.dtype(), shape);
  copy_strided(shape, x, view, result, {0, strides_of(shape)});
  return result;
}

void place(const Tensor& part, Tensor& whole, const Ints& corner) {
  const Ints strides = strides_of(whole.shape());
  copy_strided(part.shape(), part, {0, strides_of(part.shape())}, whole, {offset_of(corner, strides), strides});
}

}  // namespace

Tensor expanded(const Tensor& x, const Ints& shape) {
  return x.shape() == shape ? x : copy_of_view(x, shape, {0, broadcast_strides(x.shape())});
}

Error index_out_of_range(std::string source) {
  return Error({.where = std::move(source),
                .cause = "an index lies outside the axis that it picks from",
                .fix = "check the values of the inputs that this node's indices come from"});
}

Type Reshape::infer(const Inference& in) const {
  in.checks.equal(element_count(in[0].shape), element_count(shape), "{} elements cannot be reshaped into {}");
  for (const Dim& size : shape) in.checks.non_negative(size, "the new shape has the size {}", {size});
  return {in[0].dtype, shape};
}

Type Transpose::infer(const Inference& in) const {
  require(is_permutation(perm, in[0].rank()), "perm {} does not reorder the axes of {}", perm, in[0]);
  return {in[0].dtype, permuted(in[0].shape, perm)};
}

Tensor Transpose::evaluate(const Evaluation& in) const {
  return copy_of_view(in[0], in.result_shape(), {0, permuted(strides_of(in[0].shape()), perm)});
}

Type Broadcast::infer(const Inference& in) const {
  Type result{in[0].dtype, shape};
  require_same_rank(in[0], result);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Dim& from = in[0].shape[axis];
    const Dim& to = shape[axis];
    in.checks.non_negative(to, "the new shape has the size {}", {to});
    if (from == to) continue;
    const Dim margin = max(min(from - to, to - from), min(from - 1, 1 - from));
    in.checks.non_negative(margin, "sizes {} and {} cannot be broadcast together", {from, to});
  }
  return result;
}

Tensor Broadcast::evaluate(const Evaluation& in) { return expanded(in[0], in.result_shape()); }

Type Slice::infer(const Inference& in) const {
  const size_t rank = in[0].rank();
  require(starts.size() == rank && steps.size() == rank && sizes.size() == rank, "the slice does not fit {}", in[0]);
  return {in[0].dtype, sizes};
}

Tensor Slice::evaluate(const Evaluation& in) const {
  Strided view{0, strides_of(in[0].shape())};
  view.start = offset_of(ingot::evaluate(starts, in.bindings), view.strides);
  for (size_t axis = 0; axis < steps.size(); ++axis) view.strides[axis] *= steps[axis];
  return copy_of_view(in[0], in.result_shape(), view);
}

Type Concat::infer(const Inference& in) const {
  Type result = in[0];
  require_axis(axis, result);
  for (const Type& part : in.inputs.subspan(1)) {
    require_same_dtype(result, part);
    require_same_rank(result, part);
    for (int64_t i = 0; i < std::ssize(part.shape); ++i) {
      if (i != axis) in.checks.equal(result.shape[i], part.shape[i], "parts of sizes {} and {} cannot be joined");
    }
    result.shape[axis] = result.shape[axis] + part.shape[axis];
  }
  return result;
}

Tensor Concat::evaluate(const Evaluation& in) const {
  Tensor result = in.blank_result();
  Ints corner(result.shape().size(), 0);
  for (const Tensor& part : in.inputs) {
    place(part, result, corner);
    corner[axis] += part.shape()[axis];
  }
  return result;
}

Type Pad::infer(const Inference& in) const {
  Type result = in[0];
  require(before.size() == result.rank() && after.size() == result.rank(), "the padding does not fit {}", result);
  require(in[1] == Type{result.dtype, {}}, "{} cannot be padded with {}", result, in[1]);
  for (size_t axis = 0; axis < result.rank(); ++axis) {
    for (const Dim& amount : {before[axis], after[axis]}) in.checks.non_negative(amount, "the padding is {}", {amount});
    result.shape[axis] = before[axis] + result.shape[axis] + after[axis];
  }
  return result;
}

Tensor Pad::evaluate(const Evaluation& in) const {
  Tensor result = copy_of_view(in[1], in.result_shape(), {0, Ints(before.size(), 0)});
  place(in[0], result, ingot::evaluate(before, in.bindings));
  return result;
}

Type Gather::infer(const Inference& in) const {
  Type result = in[0];
  require_axis(axis, result);
  require(is_integer(in[1].dtype), "the indices are {} but must be integers", in[1].dtype);
  result.shape.insert(result.shape.erase(result.shape.begin() + axis), in[1].shape.begin(), in[1].shape.end());
  return result;
}

Tensor Gather::evaluate(const Evaluation& in) const {
  const Ints& shape = in[0].shape();
  const int64_t blocks = element_count(std::span(shape).first(axis));
  const int64_t row_bytes = strides_of(shape)[axis] * static_cast<int64_t>(size_of(in[0].dtype()));
  const auto indices = in[1].to_vector<int64_t>();
  Tensor result = in.blank_result();
  if (result.size() == 0) return result;
  std::byte* next = result.data();
  for (int64_t block = 0; block < blocks; ++block) {
    for (const int64_t index : indices) {
      if (index < 0 || index >= shape[axis]) throw index_out_of_range({});
      std::memcpy(next, in[0].data() + (block * shape[axis] + index) * row_bytes, row_bytes);
      next += row_bytes;
    }
  }
  return result;
}

}  // namespace ingot
