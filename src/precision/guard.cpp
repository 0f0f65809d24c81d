#include "precision/guard.hpp"

#include <algorithm>
#include <cmath>

#include "backend/common/operand_roles.hpp"
#include "precision/cache.hpp"
#include "precision/report.hpp"
#include "precision/search.hpp"
#include "precision/synthetic.hpp"
#include "runtime/profiles.hpp"

namespace ingot::precision {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();
/// The multiply-adds of one quick trial, and of one full one.
constexpr double quick_work = 1e10;
constexpr double full_work = 1e11;

/// The products that have a pinned node as their epilogue, or are one.
Sources products_of(const Graph& graph, const Sources& pinned) {
  Sources products;
  std::unordered_map<const Node*, const Node*> anchors;
  for_each_graph(graph, [&](const Graph& part) {
    const auto stored = stored_nodes(part);
    for (const auto& node : part.nodes()) {
      const Node* anchor = is_product(*node) ? node.get() : nullptr;
      for (const Value& input : is_elementwise(*node) ? node->inputs : Values()) {
        if (!stored.contains(input.node) && anchors[input.node]) anchor = anchors[input.node];
      }
      anchors[node.get()] = anchor;
      if (anchor && pinned.contains(node->source)) products.insert(anchor->source);
    }
  });
  return products;
}

class Guard {
 public:
  Guard(Recipe recipe, Device device, const BuildOptions& options, Batches& batches, const Naming& naming)
      : recipe_(std::move(recipe)),
        device_(device),
        options_(options),
        sizes_(smallest_sizes(recipe_.model, recipe_.profiles)),
        lowering_(recipe_.model, sizes_, options, batches, naming.tensor_names),
        layers_(list_layers(recipe_.model.graph, sizes_)),
        choice_(lowering_.first_choice()),
        accuracy_{.max_error = options.max_error.value_or(default_max_error(options.precision)),
                  .synthetic = !batches.were_given()} {
    for (const Sources& pinned : {naming.pinned, products_of(recipe_.model.graph, naming.pinned)}) {
      for (const std::string& source : pinned) choice_.reasons[source] = "it is pinned";
      choice_.unquantized.insert(pinned.begin(), pinned.end());
      choice_.wide.insert(pinned.begin(), pinned.end());
    }
    if (options.max_error.value_or(unlimited) < unlimited && lowering_.examples().empty()) {
      throw Error({.cause = "the error cannot be held within a limit, because there are no samples to measure it on",
                   .fix = "give some typical inputs with --calibration or calibration="});
    }
  }

  std::shared_ptr<const CompiledModel> run() && {
    const bool checks = accuracy_.max_error < unlimited && !lowering_.examples().empty();
    std::shared_ptr<CompiledModel> compiled = checks ? compile_within_limit() : compile();
    count_multiply_adds(compiled->recipe, sizes_, choice_.reasons, accuracy_);
    compiled->recipe.accuracy = std::move(accuracy_);
    return compiled;
  }

 private:
  /// The CPU's trials choose, and the real engine has the last word. If it disagrees, they are held to less, with the
  /// floats of an 8-bit engine rounded as a GPU does; and in the end all layers are wide.
  std::shared_ptr<CompiledModel> compile_within_limit() {
    const double limit = accuracy_.max_error;
    const bool has_stand_ins = lowering_.comparison().has_stand_ins();
    const bool tries_first =
        has_stand_ins || lowering_.examples().front().turns > 0 || (device_.is_gpu() && has_8_bits(options_.precision));
    double tried_error = tries_first ? trial(choice_, full_work) : 0;
    bool has_searched = tried_error > limit;
    if (has_searched) tried_error = widen_until(limit);
    for (int retries = 0;; ++retries) {
      std::shared_ptr<CompiledModel> compiled = compile();
      const double error = std::max(has_stand_ins ? tried_error : 0, error_of(Engine(compiled), full_work));
      if (error <= limit || is_all_wide_) {
        if (error == unlimited) refuse_failing(Engine(compiled));
        accuracy_.error = error;
        accuracy_.samples = examples_within(full_work).size();
        return compiled;
      }
      compiled.reset();
      widens_floats_ = std::exchange(has_searched, true);
      tried_error = retries < 2 ? widen_until(widens_floats_ ? limit * 0.7 : limit) : widen_all();
    }
  }

  [[noreturn]] void refuse_failing(const Engine& engine) const {
    for (const Example& example : lowering_.examples()) engine.run(example.inputs);
    throw Error({.cause = "even with every layer in float32, the engine gives NaN or infinity where the CPU does not",
                 .fix = "check the model on this device in fp32, or turn the guard off with a max error of inf"});
  }

  std::shared_ptr<CompiledModel> compile() {
    report(options_.progress, "compiling", 0, 1);
    const Graph graph = lowering_.graph_for(choice_);
    const Values own(graph.outputs.begin(), graph.outputs.begin() + std::ssize(recipe_.model.output_names));
    Recipe recipe{.model = with_graph(recipe_.model, with_outputs(graph, own)),
                  .precision = recipe_.precision,
                  .profiles = recipe_.profiles,
                  .wide_layers = choice_.wide,
                  .ranges = recipe_.ranges};
    for (const Model& other : recipe_.other_ranks)
      recipe.other_ranks.push_back(with_graph(other, with_outputs(other.graph, other.graph.outputs)));
    return std::make_shared<CompiledModel>(std::move(recipe), device_, options_.threads, "", options_.progress);
  }

  std::span<const Example> examples_within(double budget) const {
    const double work = total_multiply_adds(layers_);
    const auto all = lowering_.examples();
    return all.first(static_cast<size_t>(std::clamp(budget / work, 1.0, static_cast<double>(all.size()))));
  }

  double error_of(const Engine& engine, double budget) const {
    return lowering_.comparison().error_of(engine, examples_within(budget));
  }

  double trial(const Choice& choice, double budget) {
    report(options_.progress, "checking accuracy", trials_, trials_ + 1);
    ++trials_;
    const bool rounds_floats = widens_floats_ && device_.is_gpu() && has_8_bits(options_.precision);
    const Precision precision = rounds_floats ? Precision::fp16 : options_.precision;
    TurnCounter counter{.limit = 0};
    for (const Example& example : examples_within(budget)) counter.limit += 4 * example.turns;
    const Graph graph = lowering_.graph_for(choice);
    Model model = with_graph(lowering_.checked_model(), with_probes(graph, counter.probes(graph)));
    return error_of(cpu_engine(std::move(model), options_.threads, precision, choice.wide), budget);
  }

  Choice widened(const std::vector<bool>& flags) const {
    Choice choice = choice_;
    for (size_t i = 0; i < layers_.size(); ++i) {
      if (!flags[i]) continue;
      choice.unquantized.insert(layers_[i].source);
      choice.reasons.emplace(layers_[i].source, "its rounding costs too much accuracy");
      if (widens_floats_ || !has_8_bits(options_.precision))
        choice.wide.insert(layers_[i].members.begin(), layers_[i].members.end());
    }
    return choice;
  }

  /// Returns the error that is left.
  double widen_until(double limit) {
    const auto measure = [&](const std::vector<bool>& flags, bool quick) {
      return trial(widened(flags), quick ? quick_work : full_work);
    };
    choice_ = widened(choose_layers_to_widen(layers_, limit, measure));
    return lowering_.comparison().has_stand_ins() ? trial(choice_, full_work) : 0;
  }

  double widen_all() {
    is_all_wide_ = widens_floats_ = true;
    choice_ = widened(std::vector(layers_.size(), true));
    return 0;
  }

  Recipe recipe_;
  Device device_;
  const BuildOptions& options_;
  Bindings sizes_;
  Lowering lowering_;
  std::vector<Layer> layers_;
  Choice choice_;
  Accuracy accuracy_;
  bool widens_floats_ = false;  ///< A layer that leaves 8 bits goes to float32, and not just to the GPU's float16.
  bool is_all_wide_ = false;
  size_t trials_ = 0;
};

}  // namespace

double default_max_error(Precision precision) {
  switch (precision) {
    case Precision::tf32:
    case Precision::fp16: return 0.007;
    case Precision::bf16: return 0.03;
    case Precision::int8: return 0.1;
    case Precision::fp8: return 0.2;
    default: return unlimited;
  }
}

BuildOptions checked_options(BuildOptions options) {
  if (options.max_error && !(*options.max_error >= 0)) {
    throw Error({.cause = format("the max error cannot be {}", *options.max_error),
                 .fix = "give a relative error such as 0.01, or inf to turn the guard off"});
  }
  Calibration& calibration = options.calibration;
  if (!(calibration.percentile > 0 && calibration.percentile <= 100)) {
    throw Error({.cause = format("the percentile cannot be {}", calibration.percentile),
                 .fix = "give a number above 0 and up to 100, such as 99.99"});
  }
  if (calibration.cache.empty() && is_cache(calibration.files)) std::swap(calibration.cache, calibration.files);
  return options;
}

std::shared_ptr<const CompiledModel> compile_guarded(Recipe recipe, Device device, const BuildOptions& options,
                                                     Batches& batches, const Naming& naming) {
  if (has_8_bits(options.precision)) recipe.model.graph = with_known_channels(recipe.model.graph);
  return Guard(std::move(recipe), device, options, batches, naming).run();
}

}  // namespace ingot::precision
