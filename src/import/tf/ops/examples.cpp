// tf.Example and tf.SequenceExample. The ops differ only in where they keep the same settings.
#include "ops/host/examples.hpp"

#include <algorithm>

#include "import/tf/format/tensor_proto.hpp"
#include "import/tf/ops/strings.hpp"

namespace ingot::tf {
namespace {

struct Feature {
  std::string key;
  DType dtype = DType::f32;
  DType splits_type = DType::i64;  ///< Of a ragged one.
  Ints shape = {};                 ///< Of a dense one. A leading -1 is the number of steps, which are padded.
  Value fallback = {};             ///< Of a dense one that is not a list.
  bool is_required = false;        ///< Of a dense list.
};

struct Features {
  std::vector<Feature> sparse;
  std::vector<Feature> dense;
  std::vector<Feature> ragged = {};
};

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

/// Outputs of one kind, in runs: the first part of every feature, then the second, and so on.
void append_by_part(Values& outputs, const std::vector<Feature>& features,
                    const std::function<Values(const Feature&)>& parse) {
  std::vector<Values> parsed;
  for (const Feature& feature : features) parsed.push_back(parse(feature));
  for (size_t part = 0; !parsed.empty() && part < parsed.front().size(); ++part) {
    for (const Values& parts : parsed) outputs.push_back(parts[part]);
  }
}

/// Parses a vector of examples, or a scalar, whose results then lack the batch axis.
class Parser {
 public:
  Parser(Builder& b, Value serialized) : b_(&b), batch_(serialized.shape()), examples_(as_vector(b, serialized)) {
    require(batch_.size() <= 1, "the examples must be a scalar or a vector, not {}", serialized.type());
  }

  void parse_features(const Features& features) {
    std::vector<std::string> keys;
    for (const auto* kind : {&features.sparse, &features.dense, &features.ragged}) {
      for (const Feature& feature : *kind) keys.push_back(feature.key);
    }
    const Values found = b_->emit_all(FindFeatures{Tensor::of_strings({std::ssize(keys)}, keys)}, {examples_});
    auto next = found.begin();
    append_by_part(outputs, features.sparse, [&](const Feature& f) { return unbatched(sparse_rows(*b_, rows(f, *next++))); });
    append_by_part(outputs, features.dense, [&](const Feature& f) { return Values{dense(f, *next++, batch_)}; });
    append_by_part(outputs, features.ragged,
                   [&](const Feature& f) { return ragged_rows(*b_, rows(f, *next++), f.splits_type); });
  }

  void parse_lists(const Features& lists) {
    append_by_part(outputs, lists.sparse, [this](const Feature& f) { return sparse_list(f); });
    append_by_part(outputs, lists.dense, [this](const Feature& f) { return dense_list(f); });
    append_by_part(outputs, lists.ragged, [this](const Feature& f) { return ragged_list(f); });
  }

  Values outputs;

 private:
  enum ListResult : std::uint8_t { steps, step_splits, step_matrix, step_counts };

  Values rows(const Feature& f, Value found) {
    return b_->emit_all(DecodeRaggedFeature{f.key, f.dtype, fresh_sizes(*b_, 2)}, {found});
  }

  Values unbatched(const Values& sparse) {
    if (!batch_.empty()) return sparse;
    return {b_->slice(sparse[0], {{.axis = 1, .start = 1}}), sparse[1], b_->slice(sparse[2], {{.start = 1}})};
  }

  /// The result's shape starts with `shape`.
  Value dense(const Feature& f, Value found, Shape shape) {
    const bool is_padded = !f.shape.empty() && f.shape.front() < 0;
    const Ints step(f.shape.begin() + (is_padded ? 1 : 0), f.shape.end());
    const int64_t width = element_count(step);
    const Value values = is_padded ? b_->emit(DecodePaddedFeature{f.key, width, fresh_sizes(*b_, 1)}, {found, f.fallback})
                                   : b_->emit(DecodeFixedFeature{f.key, width}, {found, f.fallback});
    if (is_padded) shape.push_back(values.shape()[1]);
    shape.insert(shape.end(), step.begin(), step.end());
    return b_->reshape(values, shape);
  }

  Values find_list(const Feature& f) {
    return b_->emit_all(FindFeatureList{f.key, f.is_required, fresh_sizes(*b_, 2)}, {examples_});
  }

  Values sparse_list(const Feature& f) {
    const Value matrix = find_list(f)[step_matrix];
    const Values flat = rows(f, as_vector(*b_, matrix));
    const Value step = b_->narrow(flat[row_indices], 1, 0, 1);
    const Value longest = b_->size_value(max(matrix.shape()[1], 1), DType::i64);
    const Values coordinates = {b_->apply(Fn::floor_div, {step, longest}), b_->apply(Fn::floor_mod, {step, longest}),
                                b_->narrow(flat[row_indices], 1, 1, 1)};
    const Shape sizes = {matrix.shape()[0], matrix.shape()[1], flat[row_width].shape()[0]};
    return unbatched({b_->concat(coordinates, 1), flat[row_values], b_->symbolic(DType::i64, {3}, sizes)});
  }

  Values dense_list(Feature f) {
    const Values list = find_list(f);
    Shape shape = batch_;
    shape.push_back(list[step_matrix].shape()[1]);
    f.fallback = b_->constant(Tensor(f.dtype, f.shape));
    return {dense(f, as_vector(*b_, list[step_matrix]), shape), b_->reshape(list[step_counts], batch_)};
  }

  Values ragged_list(const Feature& f) {
    const Values list = find_list(f);
    const Values inner = ragged_rows(*b_, rows(f, list[steps]), f.splits_type);
    return {inner[0], b_->cast(list[step_splits], f.splits_type), inner[1]};
  }

  Builder* b_;
  Shape batch_;
  Value examples_;
};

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
  Parser parser(b, n.input(0));
  parser.parse_features({typed(n, sparse, "sparse_types"), dense_features(n, dense, "Tdense", "dense_shapes", first_default),
                         ragged_features(n, ragged, "ragged_value_types", "ragged_split_types")});
  return parser.outputs;
}

Values parse_example_v1(Builder& b, TfNode& n) {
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

Values parse_sequence_example(Builder& b, TfNode& n) {
  n.waive({"Ncontext_sparse", "Nfeature_list_dense", "Nfeature_list_sparse"});
  Parser parser(b, n.input(0));
  parser.parse_features({typed(n, keys_at(n, 2), "context_sparse_types"),
                         dense_features(n, keys_at(n, 3), "Tcontext_dense", "context_dense_shapes", 9),
                         ragged_features(n, keys_at(n, 4), "context_ragged_value_types", "context_ragged_split_types")});
  Features lists{
      typed(n, keys_at(n, 5), "feature_list_sparse_types"),
      dense_features(n, keys_at(n, 6), "feature_list_dense_types", "feature_list_dense_shapes", {}),
      ragged_features(n, keys_at(n, 7), "feature_list_ragged_value_types", "feature_list_ragged_split_types")};
  read_each(lists.dense, required_constant(n.input(8), "which lists may be missing").to_vector<int64_t>(),
            [](Feature& list, int64_t may_be_missing) { list.is_required = may_be_missing == 0; });
  parser.parse_lists(lists);
  return parser.outputs;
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
    {"ParseSequenceExampleV2", parse_sequence_example, sequence_outputs},
    {"ParseSingleExample", parse_single_example, example_outputs},
};

}  // namespace

std::span<const TfOp> example_ops() { return rows; }

}  // namespace ingot::tf
