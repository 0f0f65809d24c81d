#include "ingot/engine.hpp"

#include <cstdio>
#include <list>
#include <mutex>

#include "runtime/compiled_model.hpp"
#include "runtime/engine_file.hpp"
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

void log_other_device(const std::filesystem::path& path, Device device, const LoadOptions& options) {
  std::string line = format("'{}' was built for {}, and is compiled again for {}", path.string(),
                            device.is_gpu() ? "the CPU" : "a GPU", device.name());
  if (options.device.kind == Device::Kind::automatic) line += format(": {}", gpu_obstacle(Device::cuda()));
  if (options.log) {
    options.log(line);
  } else {
    std::fputs(format("ingot: {}\n", line).c_str(), stderr);
  }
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

void Engine::save(const std::filesystem::path& path) const { write_engine_file(path, compiled()); }

Engine load(const std::filesystem::path& path, const LoadOptions& options) {
  EngineFile file = read_engine_file(path);
  const bool stays_on_cpu = options.device.kind == Device::Kind::automatic && !file.built_for_gpu;
  const Device device = stays_on_cpu ? Device::cpu() : usable_device(options.device);
  if (device.is_gpu() != file.built_for_gpu) {
    log_other_device(path, device, options);
    file.tuning.clear();
  }
  return Engine(std::make_shared<const CompiledModel>(std::move(file.recipe), device, options.threads, file.tuning,
                                                      options.progress));
}

}  // namespace ingot
