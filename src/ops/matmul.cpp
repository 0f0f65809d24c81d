#include "ops/matmul.hpp"

#include "ops/rules.hpp"

namespace ingot {
namespace {

template <class T>
Tensor multiply(const Evaluation& in) {
  const auto a = in[0].to_vector<T>();
  const auto b = in[1].to_vector<T>();
  Tensor result(dtype_of<T>, in.result_shape());
  Ints rows = result.shape();
  const int64_t columns = std::exchange(rows.back(), 1);
  const int64_t depth = in[0].shape().back();
  const Ints a_strides = broadcast_strides(in[0].shape());
  Ints b_strides = broadcast_strides(in[1].shape());
  b_strides[rows.size() - 2] = 0;
  T* sums = result.data<T>();
  for_each_index(rows, [&](const Ints& row) {
    const T* left = a.data() + offset_of(row, a_strides);
    const T* right = b.data() + offset_of(row, b_strides);
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t n = 0; n < columns; ++n) sums[n] += left[k] * right[k * columns + n];
    }
    sums += columns;
  });
  return result.cast(in.results.front().dtype);
}

}  // namespace

Type MatMul::infer(const Inference& in) const {
  const Type& a = in[0];
  const Type& b = in[1];
  const DType dtype = product_dtype(a, b, widens);
  require_same_rank(a, b);
  require(a.rank() >= 2 && a.dtype != DType::boolean, "{} is not a matrix of numbers", a);
  const size_t batch_rank = a.rank() - 2;
  in.checks.equal(a.shape.back(), b.shape[batch_rank], "the left matrix has {} columns but the right one has {} rows");
  Type result{dtype, a.shape};
  for (size_t axis = 0; axis < batch_rank; ++axis)
    result.shape[axis] = joint_size(a.shape[axis], b.shape[axis], in.checks);
  result.shape.back() = b.shape.back();
  return result;
}

Tensor MatMul::evaluate(const Evaluation& in) {
  return is_float(in[0].dtype()) ? multiply<double>(in) : multiply<int64_t>(in);
}

}  // namespace ingot
