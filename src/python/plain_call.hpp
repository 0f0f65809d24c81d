// The usual call, from NumPy arrays to NumPy arrays, with no Python code on the way.
#pragma once

#include <nanobind/nanobind.h>

#include <optional>

#include "ingot/array.hpp"

namespace ingot::python {

namespace nb = nanobind;

/// Views of a dict of dense NumPy arrays of the usual types. Nothing for any other `inputs`, right or wrong.
std::optional<Arrays> plain_inputs(nb::handle inputs);

/// `results` in the order of `names`, with None for an absent optional. Those that are not numbers of the usual types
/// in host memory go through `convert`.
nb::dict plain_results(const Arrays& results, const nb::list& names, nb::handle convert);

/// Runs an Engine or a Context, or returns None if the inputs are not plain.
template <class Runner>
nb::object run_plain(Runner& runner, nb::handle inputs, const nb::list& output_names, nb::handle convert) {
  const std::optional<Arrays> arrays = plain_inputs(inputs);
  if (!arrays) return nb::none();
  const Arrays results = [&] {
    const nb::gil_scoped_release unlocked;
    return runner.run(*arrays);
  }();
  return plain_results(results, output_names, convert);
}

}  // namespace ingot::python
