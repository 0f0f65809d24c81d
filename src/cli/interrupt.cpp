#include "interrupt.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <string_view>

namespace ingot::cli {
namespace {

// A signal mask would not do: a signal may go to any of the worker threads.
std::atomic<bool> deferring = false;
std::atomic<int> received = 0;

/// Dying of the signal itself lets a shell stop the loop or the script around this command.
void die_of(int signal) {
  const std::string_view line = ::isatty(STDERR_FILENO) != 0 ? "\r\033[Kinterrupted\n" : "interrupted\n";
  [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, line.data(), line.size());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

extern "C" void on_interrupt(int signal) {
  received = signal;
  if (!deferring) die_of(signal);
}

struct Deferral {
  Deferral() { deferring = true; }
  Deferral(const Deferral&) = delete;
  Deferral& operator=(const Deferral&) = delete;
  ~Deferral() {
    deferring = false;
    if (received != 0) die_of(received);
  }
};

}  // namespace

void stop_on_interrupt() {
  std::signal(SIGINT, on_interrupt);
  std::signal(SIGTERM, on_interrupt);
}

void without_interruption(const std::function<void()>& write) {
  const Deferral deferral;
  write();
}

}  // namespace ingot::cli
