#include "ingot/engine.hpp"

#include <cstdio>
#include <list>
#include <mutex>

#include "ir/evaluate.hpp"
#include "passes/own_weights.hpp"
#include "passes/row_independence.hpp"
#include "runtime/arguments.hpp"
#include "runtime/compiled_model.hpp"
#include "runtime/engine_file.hpp"
#include "runtime/other_ranks.hpp"
#include "runtime/profiles.hpp"
#include "runtime/target.hpp"

namespace ingot {
namespace {

/// The contexts that no call is using. There are as many as calls have ever overlapped.
struct ContextPool {
  std::mutex mutex;
  std::list<Context> idle;
};

class BorrowedContext {
 public:
  BorrowedContext(ContextPool& pool, const Engine& engine) : pool_(pool) {
    if (const std::scoped_lock lock(pool.mutex); !pool.idle.empty()) {
      borrowed_.splice(borrowed_.begin(), pool.idle, pool.idle.begin());
    }
    if (borrowed_.empty()) borrowed_.push_back(engine.context());
  }
  BorrowedContext(const BorrowedContext&) = delete;
  BorrowedContext& operator=(const BorrowedContext&) = delete;
  ~BorrowedContext() {
    const std::scoped_lock lock(pool_.mutex);
    pool_.idle.splice(pool_.idle.begin(), borrowed_);
  }

  Context* operator->() { return &borrowed_.front(); }

 private:
  ContextPool& pool_;
  std::list<Context> borrowed_;  // A list, so that giving it back cannot fail.
};

Model copy_of(const Model& model) {
  return {with_own_weights(model.graph), model.input_names, model.output_names, model.checks, model.coded_types};
}

void log_other_device(std::string_view name, Device device, const LoadOptions& options) {
  std::string line = format("{} was built for {}, and is compiled again for {}", name,
                            device.is_gpu() ? "the CPU" : "a GPU", device.name());
  if (options.device.kind == Device::Kind::automatic) line += format(": {}", gpu_obstacle(Device::cuda()));
  if (options.log) {
    options.log(line);
  } else {
    std::fputs(format("ingot: {}\n", line).c_str(), stderr);
  }
}

Engine compile_file(EngineFile file, std::string_view name, const LoadOptions& options) {
  const bool stays_on_cpu = options.device.kind == Device::Kind::automatic && !file.built_for_gpu;
  const Device device = stays_on_cpu ? Device::cpu() : usable_device(options.device);
  if (device.is_gpu() != file.built_for_gpu) {
    log_other_device(name, device, options);
    file.tuning.clear();
  }
  const auto compiled = std::make_shared<const CompiledModel>(std::move(file.recipe), device, options.threads,
                                                              file.tuning, options.progress);
  compiled->recipe.source.finish_loading();
  return Engine(compiled);
}

}  // namespace

struct Engine::State {
  std::shared_ptr<const CompiledModel> compiled;
  ContextPool pool;
  std::optional<Context> stateful;
};

Engine::Engine(std::shared_ptr<const CompiledModel> compiled) : state_(std::make_shared<State>()) {
  state_->compiled = std::move(compiled);
  if (has_state()) state_->stateful.emplace(context());
}

const CompiledModel& Engine::compiled() const { return *state_->compiled; }
const std::vector<TensorInfo>& Engine::inputs() const { return compiled().inputs; }
const std::vector<TensorInfo>& Engine::outputs() const { return compiled().outputs; }
Device Engine::device() const { return compiled().device; }
Precision Engine::precision() const { return compiled().recipe.precision; }
const std::optional<Accuracy>& Engine::accuracy() const { return compiled().recipe.accuracy; }

std::vector<Shapes> Engine::profiles() const {
  const Recipe& recipe = compiled().recipe;
  std::vector<Shapes> profiles;
  for (const Bindings& profile : recipe.profiles) profiles.push_back(input_shapes_at(recipe.model, profile));
  return profiles;
}

const std::vector<ShapeRange>& Engine::ranges() const { return compiled().recipe.ranges; }

Shapes Engine::output_shapes(const Shapes& input_shapes) const {
  const Model& model = model_for(compiled().recipe, input_shapes);
  const Bindings bindings = bind_shapes(model, in_model_order("input", inputs(), input_shapes));
  Shapes shapes;
  for (size_t i = 0; i < model.output_names.size(); ++i) {
    Sizes& shape = shapes[model.output_names[i]];
    for (const Dim& size : model.graph.outputs[i].shape())
      shape.push_back(depends_on_data(size) ? -1 : size.evaluate(bindings));
  }
  return shapes;
}

RowIndependence Engine::row_independence() const {
  const Model& model = compiled().recipe.model;
  const RowProof proof = prove_rows_independent(model.graph, model.checks);
  RowIndependence result{.inputs = {}, .obstacle = proof.obstacle};
  for (size_t i = 0; i < model.input_names.size(); ++i) {
    const Shape& shape = model.graph.parameters()[i].shape();
    if (!shape.empty() && std::ranges::count(proof.counts, shape.front()) > 0)
      result.inputs.push_back(model.input_names[i]);
  }
  if (!compiled().recipe.other_ranks.empty()) result.obstacle = "the inputs have no fixed rank";
  if (has_state()) result.obstacle = "the model keeps state from one call to the next";
  return result;
}

std::vector<StepInfo> Engine::steps() const {
  std::vector<StepInfo> steps;
  for (const StepReport& step : compiled().program->steps()) {
    steps.push_back({step.ops, step.source, step.tactic, step.result.text(), step.on_gpu});
  }
  return steps;
}

Arrays Engine::run(const Arrays& inputs) const {
  return state_->stateful ? state_->stateful->run(inputs) : BorrowedContext(state_->pool, *this)->run(inputs);
}

bool Engine::has_state() const { return compiled().has_state; }

void Engine::reset_state() const {
  if (state_->stateful) state_->stateful->reset_state();
}

Context Engine::context() const { return Context(state_->compiled); }

Engine Engine::tuned_for(const std::vector<Shapes>& shapes, const Progress& progress) const {
  const Recipe& old = compiled().recipe;
  old.source.require_unchanged();
  std::vector<Shapes> fitting = shapes;
  // The other ranks are compiled only when they arrive.
  std::erase_if(fitting, [&](const Shapes& set) { return &model_for(old, set) != &old.model; });
  Recipe recipe{.model = copy_of(old.model),
                .precision = old.precision,
                .profiles = choose_profiles(old.model, fitting),
                .wide_layers = old.wide_layers,
                .accuracy = old.accuracy,
                .ranges = old.ranges};
  std::ranges::transform(old.other_ranks, std::back_inserter(recipe.other_ranks), copy_of);
  return Engine(std::make_shared<const CompiledModel>(std::move(recipe), device(), compiled().threads(), "", progress));
}

void Engine::save(const std::filesystem::path& path) const {
  write_engine_file([&](std::span<const std::string_view> pieces) { write_file(path, pieces); }, *this);
}

std::string Engine::serialize() const {
  std::string bytes;
  const auto join = [&](std::span<const std::string_view> pieces) {
    size_t size = 0;
    for (const std::string_view piece : pieces) size += piece.size();
    bytes.reserve(size);
    for (const std::string_view piece : pieces) bytes += piece;
  };
  write_engine_file(join, *this);
  return bytes;
}

Engine load(const std::filesystem::path& path, const LoadOptions& options) {
  return compile_file(read_engine_file(path), format("'{}'", path.string()), options);
}

Engine deserialize(std::string_view bytes, const LoadOptions& options) {
  return compile_file(located("the serialized engine", [&] { return decode_engine_file(aligned_copy(bytes)); }),
                      "the engine", options);
}

}  // namespace ingot
