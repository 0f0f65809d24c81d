#include "import/tf/ops/example_parser.hpp"

#include "import/tf/ops/strings.hpp"
#include "ops/host/examples.hpp"

namespace ingot::tf {
namespace {

/// Outputs of one kind, in runs: the first part of every feature, then the second, and so on.
void append_by_part(Values& outputs, const std::vector<Feature>& features,
                    const std::function<Values(const Feature&)>& parse) {
  std::vector<Values> parsed;
  for (const Feature& feature : features) parsed.push_back(parse(feature));
  for (size_t part = 0; !parsed.empty() && part < parsed.front().size(); ++part) {
    for (const Values& parts : parsed) outputs.push_back(parts[part]);
  }
}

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
    append_by_part(outputs, features.sparse,
                   [&](const Feature& f) { return unbatched(sparse_rows(*b_, rows(f, *next++))); });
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
    const Value values = is_padded
                             ? b_->emit(DecodePaddedFeature{f.key, width, fresh_sizes(*b_, 1)}, {found, f.fallback})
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

}  // namespace

Values parse_features(Builder& b, Value serialized, const Features& features, const Features& lists) {
  Parser parser(b, serialized);
  parser.parse_features(features);
  parser.parse_lists(lists);
  return parser.outputs;
}

}  // namespace ingot::tf
