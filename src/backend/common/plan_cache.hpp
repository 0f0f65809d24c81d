#pragma once

#include <algorithm>
#include <list>

#include "ir/dim.hpp"

namespace ingot {

/// The plans for the most recently used sizes.
template <class Plan>
class PlanCache {
 public:
  template <class Make>
  Plan& find(const Bindings& bindings, Make&& make) {
    const auto found = std::ranges::find(entries_, bindings, &Entry::first);
    if (found != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, found);
    } else {
      entries_.emplace_front(bindings, std::forward<Make>(make)());
      if (entries_.size() > capacity) entries_.pop_back();
    }
    return entries_.front().second;
  }

  void clear() { entries_.clear(); }

 private:
  using Entry = std::pair<Bindings, Plan>;
  static constexpr size_t capacity = 32;
  std::list<Entry> entries_;
};

}  // namespace ingot
