// tf.Example and tf.SequenceExample. The ops differ only in where they keep the same settings.
#include <algorithm>

#include "import/tf/format/tensor_proto.hpp"
#include "import/tf/ops/example_parser.hpp"
#include "import/tf/table.hpp"

namespace ingot::tf {
namespace {

/// Calls `read(feature, setting)` for each pair.
template <class T, class Read>
void read_each(std::vector<Feature>& features, const std::vector<T>& settings, Read&& read) {
  require(settings.size() == features.size(), "it has {} keys for {} features", features.size(), settings.size());
  for (size_t i = 0; i < features.size(); ++i) read(features[i], settings[i]);
}

std::vector<Feature> typed(TfNode& n, const Names& keys, std::string_view types) {
  std::vector<Feature> features;
  for (const std::string_view key : keys) features.push_back({std::string(key)});
  read_each(features, n.attribute(types).types, [](Feature& feature, int64_t type) { feature.dtype = to_dtype(type); });
  return features;
}

std::vector<Feature> ragged_features(TfNode& n, const Names& keys, std::string_view value_types,
                                     std::string_view split_types) {
  std::vector<Feature> features = typed(n, keys, value_types);
  read_each(features, n.attribute(split_types).types,
            [](Feature& feature, int64_t type) { feature.splits_type = to_dtype(type); });
  return features;
}

/// Their defaults, if they have any, are the inputs from `first_default` on.
std::vector<Feature> dense_features(TfNode& n, const Names& keys, std::string_view types, std::string_view shapes,
                                    std::optional<size_t> first_default) {
  std::vector<Feature> features = typed(n, keys, types);
  read_each(features, n.attribute(shapes).shapes, [&](Feature& feature, const PartialShape& shape) {
    require(shape && std::ranges::count(*shape, -1) == (first_default && !shape->empty() && shape->front() == -1),
            "the feature {:?} has no fixed shape", feature.key);
    feature.shape = *shape;
    if (first_default) feature.fallback = n.input((*first_default)++);
  });
  return features;
}

Names keys_at(const TfNode& n, size_t input) { return n.constant_strings(input, "the keys"); }

/// Takes `count` keys, each an input of its own, from `next` on.
Names scalar_keys(const TfNode& n, size_t& next, int64_t count) {
  Names keys;
  for (; count > 0; --count) std::ranges::copy(keys_at(n, next++), std::back_inserter(keys));
  return keys;
}

Values parse_examples(Builder& b, TfNode& n, const Names& sparse, const Names& dense, const Names& ragged,
                      size_t first_default) {
  n.waive({"num_sparse"});
  return parse_features(
      b, n.input(0),
      {typed(n, sparse, "sparse_types"), dense_features(n, dense, "Tdense", "dense_shapes", first_default),
       ragged_features(n, ragged, "ragged_value_types", "ragged_split_types")});
}

Values parse_example_v1(Builder& b, TfNode& n) {
  require(n.input(0).rank() == 1, "the examples must be a vector, not {}", n.input(0).type());
  size_t next = 2;
  const Names sparse = scalar_keys(n, next, n.integer("Nsparse"));
  const Names dense = scalar_keys(n, next, n.integer("Ndense"));
  return parse_examples(b, n, sparse, dense, {}, next);
}

Values parse_example_v2(Builder& b, TfNode& n) {
  return parse_examples(b, n, keys_at(n, 2), keys_at(n, 3), keys_at(n, 4), 5);
}

Values parse_single_example(Builder& b, TfNode& n) {
  return parse_examples(b, n, n.attribute("sparse_keys").texts, n.attribute("dense_keys").texts, {}, 1);
}

struct Keys {
  Names sparse;
  Names dense;
  Names ragged = {};
};

/// `optional_lists` has the keys of the dense lists that may be missing.
Values parse_sequences(Builder& b, TfNode& n, const Keys& context, const Keys& list_keys, const Names& optional_lists,
                       size_t first_default) {
  n.waive({"Ncontext_dense", "Ncontext_sparse", "Nfeature_list_dense", "Nfeature_list_sparse"});
  const Features features{
      typed(n, context.sparse, "context_sparse_types"),
      dense_features(n, context.dense, "Tcontext_dense", "context_dense_shapes", first_default),
      ragged_features(n, context.ragged, "context_ragged_value_types", "context_ragged_split_types")};
  Features lists{
      typed(n, list_keys.sparse, "feature_list_sparse_types"),
      dense_features(n, list_keys.dense, "feature_list_dense_types", "feature_list_dense_shapes", {}),
      ragged_features(n, list_keys.ragged, "feature_list_ragged_value_types", "feature_list_ragged_split_types")};
  for (Feature& list : lists.dense) list.is_required = std::ranges::count(optional_lists, list.key) == 0;
  return parse_features(b, n.input(0), features, lists);
}

Values parse_sequence_example_v1(Builder& b, TfNode& n) {
  const auto keys = [&](std::string_view attribute) { return n.attribute(attribute).texts; };
  return parse_sequences(b, n, {keys("context_sparse_keys"), keys("context_dense_keys")},
                         {keys("feature_list_sparse_keys"), keys("feature_list_dense_keys")},
                         keys("feature_list_dense_missing_assumed_empty"), 2);
}

Values parse_sequence_example_v2(Builder& b, TfNode& n) {
  const Keys lists{keys_at(n, 5), keys_at(n, 6), keys_at(n, 7)};
  const Ints is_optional = n.constant_ints(8, "which lists may be missing");
  Names optional_lists;
  for (size_t i = 0; i < std::min(is_optional.size(), lists.dense.size()); ++i) {
    if (is_optional[i] != 0) optional_lists.push_back(lists.dense[i]);
  }
  return parse_sequences(b, n, {keys_at(n, 2), keys_at(n, 3), keys_at(n, 4)}, lists, optional_lists, 9);
}

Values parse_single_sequence_example(Builder& b, TfNode& n) {
  size_t next = 2;
  const auto keys = [&](std::string_view count) { return scalar_keys(n, next, n.integer(count, 0)); };
  const Keys context{keys("Ncontext_sparse"), keys("Ncontext_dense")};
  const Keys lists{keys("Nfeature_list_sparse"), keys("Nfeature_list_dense")};
  return parse_sequences(b, n, context, lists, keys_at(n, 1), next);
}

constexpr std::string_view example_outputs =
    "sparse_indices:sparse_types sparse_values:sparse_types sparse_shapes:sparse_types dense_values:Tdense "
    "ragged_values:ragged_value_types ragged_row_splits";

constexpr std::string_view sequence_outputs =
    "context_sparse_indices:context_sparse_types context_sparse_values:context_sparse_types "
    "context_sparse_shapes:context_sparse_types context_dense_values:Tcontext_dense "
    "context_ragged_values:context_ragged_value_types context_ragged_row_splits:context_ragged_value_types "
    "feature_list_sparse_indices:feature_list_sparse_types feature_list_sparse_values:feature_list_sparse_types "
    "feature_list_sparse_shapes:feature_list_sparse_types feature_list_dense_values:feature_list_dense_types "
    "feature_list_dense_lengths:feature_list_dense_types feature_list_ragged_values:feature_list_ragged_value_types "
    "feature_list_ragged_outer_splits:feature_list_ragged_value_types feature_list_ragged_inner_splits";

constexpr TfOp rows[] = {
    {"ParseExample", parse_example_v1, example_outputs},
    {"ParseExampleV2", parse_example_v2, example_outputs},
    {"ParseSequenceExample", parse_sequence_example_v1, sequence_outputs},
    {"ParseSequenceExampleV2", parse_sequence_example_v2, sequence_outputs},
    {"ParseSingleExample", parse_single_example, example_outputs},
    {"ParseSingleSequenceExample", parse_single_sequence_example, sequence_outputs},
};

}  // namespace

std::span<const TfOp> example_ops() { return rows; }

}  // namespace ingot::tf
