// Hash buckets, fingerprints and feature crosses.
#include "ops/host/hashing.hpp"

#include <algorithm>

#include "import/tf/ops/strings.hpp"
#include "ops/host/cross.hpp"

namespace ingot::tf {
namespace {

template <HashToBucket::Method method>
Values hash_to_bucket(Builder& b, TfNode& n) {
  return {b.emit(HashToBucket{method, n.integer("num_buckets"), n.integers("key")}, {n.input(0)})};
}

Values fingerprint_rows(Builder& b, TfNode& n) {
  if (constant_bytes(n, 1, "the method") != "farmhash64") refuse("fingerprints other than farmhash64");
  const Shape& shape = n.input(0).shape();
  require(!shape.empty(), "a scalar has no rows to fingerprint");
  return {b.emit(Fingerprint{}, {b.reshape(n.input(0), {shape[0], element_count(std::span(shape).subspan(1))})})};
}

using Method = CrossFeatures::Method;

/// `layouts` orders the columns. The node lists the ragged ones first, then the sparse and the dense, and each of their
/// parts in a run of its own.
Values cross(Builder& b, TfNode& n, CrossFeatures op) {
  const auto ragged = static_cast<size_t>(std::ranges::count(op.layouts, 'R'));
  const auto sparse = static_cast<size_t>(std::ranges::count(op.layouts, 'S'));
  size_t next_ragged = 0;
  size_t next_sparse = 2 * ragged;
  size_t next_dense = 2 * ragged + 3 * sparse;
  Values inputs;
  for (const char layout : op.layouts) {
    if (layout == 'R') {
      inputs.insert(inputs.end(), {n.input(next_ragged), b.cast(n.input(next_ragged + ragged), DType::i64)});
      op.rows = {element_count(inputs.back().shape()) - 1};
      ++next_ragged;
    } else if (layout == 'S') {
      inputs.insert(inputs.end(), {n.input(next_sparse + sparse), n.input(next_sparse)});
      ++next_sparse;
    } else {
      inputs.push_back(n.input(next_dense++));
      require(inputs.back().rank() == 2, "a dense column must be a matrix, not {}", inputs.back().type());
      op.rows = {inputs.back().shape()[0]};
    }
  }
  if (op.rows.empty()) op.rows = {b.count_of(b.narrow(n.input(2 * sparse), 0, 0, 1))};
  op.defines = fresh_sizes(b, 2);
  return b.emit_all(op, inputs);
}

/// The two older crosses, which have their settings in attributes.
CrossFeatures cross_from_attributes(TfNode& n, std::string layouts) {
  const Method method = n.flag("hashed_output") ? Method::seeded : Method::join;
  return {std::move(layouts), {}, method, "_X_", {n.integer("hash_key")}, n.integer("num_buckets")};
}

std::string sparse_then_dense(TfNode& n) {
  return std::string(n.attribute("sparse_types").types.size(), 'S')
      .append(n.attribute("dense_types").types.size(), 'D');
}

Values sparse_cross(Builder& b, TfNode& n) {
  n.waive({"internal_type", "out_type"});
  return sparse_rows(b, cross(b, n, cross_from_attributes(n, sparse_then_dense(n))));
}

Values sparse_cross_joined(Builder& b, TfNode& n) {
  const std::string separator = constant_bytes(n, n.data().size() - 1, "the separator");
  return sparse_rows(b, cross(b, n, {sparse_then_dense(n), {}, Method::join, separator}));
}

Values sparse_cross_hashed(Builder& b, TfNode& n) {
  const size_t end = n.data().size();
  const CrossFeatures op{.layouts = sparse_then_dense(n),
                         .rows = {},
                         .method = n.constant_int(end - 2, "strong_hash") != 0 ? Method::sip : Method::farm,
                         .key = n.constant_ints(end - 1, "the salt"),
                         .buckets = n.constant_int(end - 3, "the number of buckets")};
  return sparse_rows(b, cross(b, n, op));
}

Values ragged_cross(Builder& b, TfNode& n) {
  n.waive({"Nsparse", "dense_types", "out_values_type", "ragged_splits_types", "ragged_values_types",
           "sparse_values_types"});
  const CrossFeatures op = cross_from_attributes(n, std::string(n.text("input_order")));
  return ragged_rows(b, cross(b, n, op), n.dtype("out_row_splits_type"));
}

constexpr std::string_view sparse_outputs = "output_indices output_values output_shape";

constexpr TfOp rows[] = {
    {"Fingerprint", fingerprint_rows},
    {"RaggedCross", ragged_cross, "output_values output_row_splits"},
    {"SparseCross", sparse_cross, sparse_outputs},
    {"SparseCrossHashed", sparse_cross_hashed, sparse_outputs},
    {"SparseCrossV2", sparse_cross_joined, sparse_outputs},
    {"StringToHashBucket", hash_to_bucket<HashToBucket::Method::murmur>},
    {"StringToHashBucketFast", hash_to_bucket<HashToBucket::Method::farm>},
    {"StringToHashBucketStrong", hash_to_bucket<HashToBucket::Method::sip>},
};

}  // namespace

std::span<const TfOp> hashing_ops() { return rows; }

}  // namespace ingot::tf
