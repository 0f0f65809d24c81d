// Watches the same tensors in two variants of a graph, and compares them.
#include <cmath>

#include "ingot/deadline.hpp"
#include "ingot/inspection.hpp"
#include "inspect/step_results.hpp"
#include "inspect/unrounded.hpp"
#include "passes/block_weights.hpp"
#include "precision/lowering.hpp"
#include "precision/rows.hpp"
#include "precision/samples.hpp"
#include "runtime/other_ranks.hpp"
#include "runtime/profiles.hpp"
#include "runtime/repeated_call.hpp"

namespace ingot {
namespace inspection {
namespace {

using namespace precision;

constexpr size_t most_samples = 4;
/// Of all tensors together. A loop's later turns are left out once its tensors have had their share.
constexpr size_t most_kept_elements = size_t{1} << 26U;

/// One tensor of the graph, which a loop may compute many times in a call.
class Watch {
 public:
  /// `zero` is the number that stands for 0 in it.
  explicit Watch(double zero) : zero_(zero) {}

  void keep(const Tensor& tensor, size_t share) {
    if (!expected_.empty() && kept_ >= share) return;
    expected_.push_back(tensor.to_vector<float>());
    kept_ += expected_.back().size() + 16;
  }

  /// Tensors whose sizes a rounding has changed cannot be compared.
  void compare(const Tensor& tensor) {
    if (next_ >= expected_.size() || std::ssize(expected_[next_++]) != tensor.size()) return;
    const std::vector<float>& expected = expected_[next_ - 1];
    const std::vector<float> actual = tensor.to_vector<float>();
    for (size_t i = 0; i < actual.size(); ++i) {
      if (!std::isfinite(expected[i])) continue;
      const double wanted = expected[i];
      difference_ += std::isfinite(actual[i]) ? (actual[i] - wanted) * (actual[i] - wanted) : HUGE_VAL;
      norm_ += (wanted - zero_) * (wanted - zero_);
    }
  }

  void begin_call() {
    expected_.clear();
    kept_ = next_ = 0;
  }

  /// Nothing if it never ran, or held only zeros.
  std::optional<double> error() const {
    return norm_ > 0 ? std::optional(std::sqrt(difference_ / norm_)) : std::nullopt;
  }

 private:
  double zero_;
  std::vector<std::vector<float>> expected_;
  size_t kept_ = 0;
  size_t next_ = 0;
  double difference_ = 0;
  double norm_ = 0;
};

class Watcher {
 public:
  explicit Watcher(const Values& results) {
    for (const Value& result : results) {
      const size_t index = watches_.size();
      const bool is_codes = result && quantizes(*result.node);
      watches_.emplace_back(is_codes ? zero_point_of(*result.node) : 0);
      if (is_codes || (result && is_float(result.dtype())))
        probes_.push_back({result, [this, index](const Tensor& tensor) { look(watches_[index], tensor); }});
    }
  }
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;

  /// They point to this object, and look only during `compare`.
  std::span<const Probe> probes() const { return probes_; }

  void compare(const Engine& reference, const Engine& rounded, const Arrays& inputs) {
    for (Watch& watch : watches_) watch.begin_call();
    const auto start = std::chrono::steady_clock::now();
    mode_ = Mode::keeps;
    reference.context().run(inputs);
    // Rounding can keep a loop from ever ending.
    const Deadline deadline(Deadline::Seconds(10) + 20 * (std::chrono::steady_clock::now() - start));
    mode_ = Mode::compares;
    rounded.context().run(inputs);
  }

  std::optional<double> error_of(size_t result) const { return watches_[result].error(); }

 private:
  enum class Mode : std::uint8_t { idle, keeps, compares };

  void look(Watch& watch, const Tensor& tensor) const {
    if (mode_ == Mode::keeps) watch.keep(tensor, most_kept_elements / probes_.size());
    if (mode_ == Mode::compares) watch.compare(tensor);
  }

  std::vector<Watch> watches_;
  std::vector<Probe> probes_;
  Mode mode_ = Mode::idle;
};

/// The accuracy guard knows which outputs follow from a decision. Values inside loops and branches cannot be outputs.
std::vector<bool> find_decided(const Model& model, const Values& results) {
  std::unordered_set<const Node*> outermost;
  for (const auto& node : model.graph.nodes()) outermost.insert(node.get());
  Values outputs = model.graph.outputs;
  std::vector<std::optional<size_t>> places(results.size());
  for (size_t i = 0; i < results.size(); ++i) {
    if (!outermost.contains(results[i].node)) continue;
    places[i] = outputs.size();
    outputs.push_back(results[i]);
  }
  const Model exposed = with_graph(model, with_outputs(model.graph, outputs));
  const Comparison comparison(exposed);
  std::vector<bool> is_decided;
  for (const auto& place : places) is_decided.push_back(place && !comparison.is_steady(exposed.output_names[*place]));
  return is_decided;
}

Calibration calibration_of(const Arrays& inputs) {
  return {.batches = [left = std::optional(inputs)]() mutable { return std::exchange(left, std::nullopt); }};
}

/// All of a call's tensors are in memory at once, so a batch runs a sample at a time where the model allows that.
std::vector<Arrays> first_samples(const CompiledModel& compiled, const Arrays& inputs) {
  if (row_count(inputs).value_or(1) <= 1) return {inputs};
  std::vector<Arrays> samples;
  Batches batches(calibration_of(inputs));
  for_each_call(batches, compiled.recipe.model, compiled.inputs, compiled.threads(), [&](const Arrays& sample) {
    if (samples.size() < most_samples) samples.push_back(joined({&sample, 1}));
  });
  return samples;
}

/// As a build has it before its guard widens anything.
Engine lowered(const CompiledModel& compiled, const Model& watched, const Arrays& inputs, Precision precision) {
  const BuildOptions options{
      .precision = precision, .calibration = calibration_of(inputs), .threads = compiled.threads()};
  Batches batches(options.calibration);
  const Model plain = with_graph(watched, expand_block_weights(watched.graph));
  const Lowering lowering(plain, smallest_sizes(plain, compiled.recipe.profiles), options, batches, {});
  const Choice& choice = lowering.first_choice();
  return cpu_engine(with_graph(watched, lowering.graph_for(choice)), options.threads, precision, choice.wide);
}

}  // namespace
}  // namespace inspection

std::vector<StepError> step_errors(const Engine& engine, const Arrays& given, Precision precision) {
  using namespace inspection;
  const Arrays inputs = host_inputs(engine, given);
  const CompiledModel& compiled = compiled_for(engine, shapes_of(inputs));
  const Recipe& recipe = compiled.recipe;
  recipe.source.require_unchanged();
  const bool is_own = precision == recipe.precision;
  if (!is_own && recipe.precision != Precision::fp32) {
    throw Error(
        {.cause = format("an engine in {} cannot show the errors of {}", name_of(recipe.precision), name_of(precision)),
         .fix = "ask for its own precision, or use an fp32 engine"});
  }
  const Values results = step_results(recipe.model.graph, Anatomy(compiled));
  Watcher watcher(results);
  const auto watched = [&] { return with_graph(recipe.model, with_probes(recipe.model.graph, watcher.probes())); };
  Model wide = watched();
  if (has_8_bits(precision)) wide.graph = with_unrounded_codes(wide.graph);
  const Engine reference = cpu_engine(std::move(wide), compiled.threads());
  const Engine rounded = is_own ? cpu_engine(watched(), compiled.threads(), precision, recipe.wide_layers)
                                : lowered(compiled, watched(), inputs, precision);
  for (const Arrays& sample : first_samples(compiled, inputs)) watcher.compare(reference, rounded, sample);
  const std::vector<bool> is_decided = find_decided(recipe.model, results);
  std::vector<StepError> errors;
  for (size_t i = 0; i < results.size(); ++i) errors.push_back({watcher.error_of(i), is_decided[i]});
  return errors;
}

}  // namespace ingot
