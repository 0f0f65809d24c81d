#pragma once

#include <chrono>
#include <functional>
#include <limits>

#include "ingot/export.hpp"

namespace ingot {

/// While it lives, the calls of the thread that made it throw an Error once its time is up. They notice at each turn
/// of a loop and between the segments of a model with control flow; a kernel that has begun is finished. The engine
/// stays usable, and its state is as before the call. Deadlines nest, and the earliest counts.
class INGOT_API Deadline {
 public:
  using Seconds = std::chrono::duration<double>;
  static constexpr Seconds never{std::numeric_limits<double>::infinity()};

  /// `poll` is called at those places too, about 20 times a second, and may throw to end the call.
  explicit Deadline(Seconds timeout, std::function<void()> poll = {});
  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;
  ~Deadline();

  /// Throws if a deadline of this thread has passed.
  static void check();

 private:
  Seconds timeout_;
  std::function<void()> poll_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point last_poll_ = start_;
  Deadline* outer_;
};

}  // namespace ingot
