// The usual call, on NumPy arrays or PyTorch tensors, with no Python code on the way.
#pragma once

#include <nanobind/nanobind.h>

#include <optional>

#include "exchange.hpp"
#include "ingot/context.hpp"
#include "signals.hpp"

namespace ingot::python {

namespace nb = nanobind;

/// Views of a dict of dense NumPy arrays of the usual types, and of tensors that `exchange` takes. Nothing for any
/// other `values`, right or wrong.
std::optional<Arrays> plain_arrays(nb::handle values, Exchange& exchange, Access access);

/// Queues a call, or returns false if the buffers are not plain.
bool enqueue_plain(Context& context, nb::handle inputs, nb::handle outputs, std::uintptr_t stream_handle);

/// `results` in the order of `names`, with None for an absent optional. Those that are not numbers of the usual types
/// in host memory go through `convert`.
nb::dict plain_results(const Arrays& results, const nb::list& names, nb::handle convert);

/// Runs an Engine or a Context, or returns None if the inputs are not plain.
template <class Runner>
nb::object run_plain(Runner& runner, nb::handle inputs, const nb::list& output_names, nb::handle convert) {
  Exchange exchange(nullptr);  // A run starts after the work on CUDA's default stream.
  const std::optional<Arrays> arrays = plain_arrays(inputs, exchange, Access::read);
  if (!arrays) return nb::none();
  const Arrays results = [&] {
    const Interruptible scope;
    return runner.run(*arrays);
  }();
  return plain_results(results, output_names, convert);
}

}  // namespace ingot::python
