#pragma once

#include <functional>

namespace ingot::cli {

/// From now on, Ctrl-C and SIGTERM end the process at once, with one line that says so.
void stop_on_interrupt();

/// Puts off an interrupt until `write` is done, so that its draft is either renamed or removed.
void without_interruption(const std::function<void()>& write);

}  // namespace ingot::cli
