#include "shared_engines.hpp"

#include <deque>
#include <mutex>

#include "ingot/error.hpp"

namespace ingot::tf_op {
namespace {

/// Models that are loaded and never called must not pile up.
constexpr std::size_t most_unclaimed = 4;

struct Registry {
  std::mutex mutex;
  std::map<std::string, std::weak_ptr<const Engine>> by_id;
  /// Scripts keep a signature and drop its model, and with it the kernel that loaded the engine.
  std::deque<std::shared_ptr<const Engine>> unclaimed;
};

/// Never destroyed, since the GPU's driver may be gone by then.
Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

std::shared_ptr<const Engine> load_anew(const EngineSource& source) {
  if (source.path.empty())
    throw Error({.cause = "the engine has not been loaded", .fix = "run the SavedModel's init op first"});
  const Device device = source.device == "auto" ? Device::current() : Device::named(source.device);
  auto engine = std::make_shared<const Engine>(load(source.path, {.device = device}));
  std::erase_if(registry().by_id, [](const auto& entry) { return entry.second.expired(); });
  registry().by_id[source.id] = engine;
  return engine;
}

}  // namespace

std::shared_ptr<const Engine> preload_engine(const EngineSource& source) {
  const std::scoped_lock lock(registry().mutex);
  auto engine = registry().by_id[source.id].lock();
  auto& unclaimed = registry().unclaimed;
  std::erase(unclaimed, engine);
  if (!engine || engine->has_state()) engine = load_anew(source);
  if (unclaimed.size() == most_unclaimed) unclaimed.pop_front();
  return unclaimed.emplace_back(engine);
}

std::shared_ptr<const Engine> claim_engine(const EngineSource& source) {
  const std::scoped_lock lock(registry().mutex);
  const auto engine = registry().by_id[source.id].lock();
  std::erase(registry().unclaimed, engine);
  return engine ? engine : load_anew(source);
}

}  // namespace ingot::tf_op
