#include "ingot/deadline.hpp"

#include "base/error.hpp"

namespace ingot {
namespace {

constexpr std::chrono::milliseconds poll_interval{50};

thread_local Deadline* innermost = nullptr;

}  // namespace

Deadline::Deadline(Seconds timeout, std::function<void()> poll)
    : timeout_(timeout), poll_(std::move(poll)), outer_(innermost) {
  if (!(timeout.count() > 0)) {
    throw Error({.cause = format("a timeout cannot be {} s", timeout.count()), .fix = "pass a positive number"});
  }
  innermost = this;
}

Deadline::~Deadline() { innermost = outer_; }

void Deadline::check() {
  for (Deadline* deadline = innermost; deadline != nullptr; deadline = deadline->outer_) {
    const auto now = std::chrono::steady_clock::now();
    if (now - deadline->start_ > deadline->timeout_) {
      throw Error({.cause = format("the call passed its deadline of {} s", deadline->timeout_.count()),
                   .fix = "allow more time, or check the inputs that end the model's loops"});
    }
    if (!deadline->poll_ || now - deadline->last_poll_ < poll_interval) continue;
    deadline->last_poll_ = now;
    deadline->poll_();
  }
}

}  // namespace ingot
