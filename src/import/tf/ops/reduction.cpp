// Reductions.
#include "import/tf/table.hpp"

namespace ingot::tf {
namespace {

Ints axes_of(const TfNode& n) { return n.constant_ints(1, "the list of axes"); }

template <Fn fn>
Values reduce(Builder& b, TfNode& n) {
  return {b.reduce(fn, n.input(0), axes_of(n), n.flag("keep_dims"))};
}

template <Fn fn>
Values arg_reduce(Builder& b, TfNode& n) {
  const Value place = b.arg_reduce(fn, n.input(0), n.constant_int(1, "the axis"), /*keep_axis=*/false);
  return {b.cast(place, n.dtype("output_type", DType::i64))};
}

Values euclidean_norm(Builder& b, TfNode& n) {
  const Value squares = b.mul(n.input(0), n.input(0));
  return {b.apply(Fn::sqrt, {b.reduce(Fn::add, squares, axes_of(n), n.flag("keep_dims"))})};
}

constexpr TfOp rows[] = {
    {"All", reduce<Fn::min>},
    {"Any", reduce<Fn::max>},
    {"ArgMax", arg_reduce<Fn::max>},
    {"ArgMin", arg_reduce<Fn::min>},
    {"EuclideanNorm", euclidean_norm},
    {"Max", reduce<Fn::max>},
    {"Mean", [](Builder& b, TfNode& n) -> Values { return {b.mean(n.input(0), axes_of(n), n.flag("keep_dims"))}; }},
    {"Min", reduce<Fn::min>},
    {"Prod", reduce<Fn::mul>},
    {"Sum", reduce<Fn::add>},
};

}  // namespace

std::span<const TfOp> reduction_ops() { return rows; }

}  // namespace ingot::tf
