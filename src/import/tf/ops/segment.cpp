// Reductions over the slices that share an id.
#include <limits>

#include "import/tf/table.hpp"
#include "ops/ordering.hpp"

namespace ingot::tf {
namespace {

double largest_finite(DType dtype) {
  if (dtype == DType::f16) return 0x1.ffcp15;
  if (dtype == DType::bf16) return 0x1.fep127;
  return dtype == DType::f32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
}

template <Combine combine>
Values unsorted_segments(Builder& b, TfNode& n) {
  n.waive({"Tnumsegments"});
  const Value y = segment_reduce(b, combine, n.input(0), n.input(1), b.count_of(n.input(2)));
  // TensorFlow starts each segment from a finite number.
  if (is_float(y.dtype()) && combine == Combine::min) return {b.min(y, largest_finite(y.dtype()))};
  if (is_float(y.dtype()) && combine == Combine::max) return {b.max(y, -largest_finite(y.dtype()))};
  return {y};
}

/// TensorFlow wants these ids to ascend from 0 or more. Here any order will do, and a negative id is dropped.
class SortedSegments {
 public:
  /// Without `count`, the last id decides how many there are.
  SortedSegments(Builder& b, Value data, Value ids, Value count = {}) : b_(&b), data_(data), ids_(ids) {
    require(ids.rank() == 1 && data.rank() > 0, "the segment ids {} do not fit {}", ids.type(), data.type());
    count_ = count ? b.count_of(count) : size_to_hold(b, ids);
    Shape column(data.rank(), 1);
    column[0] = count_;
    const Value ones = b.broadcast_to(b.scalar(1, DType::i32), ids.shape());
    sizes_ = b.reshape(segment_reduce(b, Combine::add, ones, ids, count_), column);
  }

  /// An empty segment gives 0, or 1 in a product.
  Value reduce(Combine combine) const {
    const Value y = segment_reduce(*b_, combine, data_, ids_, count_);
    return combine == Combine::min || combine == Combine::max ? b_->select(b_->equal(sizes_, 0), 0, y) : y;
  }

  Value divisors() const { return b_->cast(b_->max(sizes_, 1), data_.dtype()); }

 private:
  Builder* b_;
  Value data_;
  Value ids_;
  Dim count_;
  Value sizes_;
};

template <Combine combine>
Values sorted_segments(Builder& b, TfNode& n) {
  return {SortedSegments(b, n.input(0), n.input(1)).reduce(combine)};
}

Values segment_mean(Builder& b, TfNode& n) {
  const SortedSegments segments(b, n.input(0), n.input(1));
  return {b.div(segments.reduce(Combine::add), segments.divisors())};
}

enum class Divisor : std::uint8_t { none, size, root_of_size };

template <Divisor divisor>
Values sparse_segments(Builder& b, TfNode& n) {
  n.waive({"Tnumsegments", "Tsegmentids", "sparse_gradient"});
  const Value count = n.data().size() > 3 ? n.input(3) : Value();
  const SortedSegments segments(b, b.gather(n.input(0), n.input(1), 0), n.input(2), count);
  const Value sum = segments.reduce(Combine::add);
  if (divisor == Divisor::none) return {sum};
  return {b.div(sum, divisor == Divisor::size ? segments.divisors() : b.apply(Fn::sqrt, {segments.divisors()}))};
}

constexpr TfOp rows[] = {
    {"SegmentMax", sorted_segments<Combine::max>},
    {"SegmentMean", segment_mean},
    {"SegmentMin", sorted_segments<Combine::min>},
    {"SegmentProd", sorted_segments<Combine::mul>},
    {"SegmentSum", sorted_segments<Combine::add>},
    {"SparseSegmentMean", sparse_segments<Divisor::size>},
    {"SparseSegmentMeanWithNumSegments", sparse_segments<Divisor::size>},
    {"SparseSegmentSqrtN", sparse_segments<Divisor::root_of_size>},
    {"SparseSegmentSqrtNWithNumSegments", sparse_segments<Divisor::root_of_size>},
    {"SparseSegmentSum", sparse_segments<Divisor::none>},
    {"SparseSegmentSumWithNumSegments", sparse_segments<Divisor::none>},
    {"UnsortedSegmentMax", unsorted_segments<Combine::max>},
    {"UnsortedSegmentMin", unsorted_segments<Combine::min>},
    {"UnsortedSegmentProd", unsorted_segments<Combine::mul>},
    {"UnsortedSegmentSum", unsorted_segments<Combine::add>},
};

}  // namespace

std::span<const TfOp> segment_ops() { return rows; }

}  // namespace ingot::tf
