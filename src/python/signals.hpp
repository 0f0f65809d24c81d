// Lets Ctrl-C and timeouts end work that runs without the interpreter's lock.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include "ingot/deadline.hpp"

namespace ingot::python {

/// Python runs them only on its main thread, so no other waits for the lock.
inline void run_signal_handlers() {
  if (::gettid() != ::getpid()) return;
  const nanobind::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
}

/// The scope of a call into an engine.
struct Interruptible {
  Deadline deadline{Deadline::never, run_signal_handlers};
  nanobind::gil_scoped_release unlocked;
};

}  // namespace ingot::python
