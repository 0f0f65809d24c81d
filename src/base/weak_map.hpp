#pragma once

#include <map>
#include <memory>
#include <mutex>

namespace ingot {

/// Remembers things for as long as something else holds them.
template <class Key, class Thing>
class WeakMap {
 public:
  /// Calls `choose` with the thing under `key`, or null, and remembers what it returns. One thread does so at a time.
  template <class Choose>
  std::shared_ptr<Thing> update(const Key& key, const Choose& choose) {
    const std::scoped_lock lock(mutex_);
    if (entries_.size() > size_to_prune_at_) {
      std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
      size_to_prune_at_ = 2 * entries_.size();
    }
    std::weak_ptr<Thing>& entry = entries_[key];
    std::shared_ptr<Thing> chosen = choose(entry.lock());
    entry = chosen;
    return chosen;
  }

 private:
  std::mutex mutex_;
  std::map<Key, std::weak_ptr<Thing>> entries_;
  std::size_t size_to_prune_at_ = 0;
};

}  // namespace ingot
