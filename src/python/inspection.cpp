#include "inspection.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/file.hpp"
#include "ingot/benchmark.hpp"
#include "ingot/profile.hpp"
#include "signals.hpp"

namespace ingot::python {
namespace {

namespace nb = nanobind;

void save_text(const std::filesystem::path& path, std::string_view text) { write_file(path, {&text, 1}); }

Profile profile_engine(const Engine& engine, const std::optional<Arrays>& inputs, double seconds) {
  return profile(engine, inputs ? *inputs : sample_inputs(engine), {.duration_ms = 1e3 * seconds});
}

void save_trace(const Profile& found, const std::filesystem::path& path) { save_text(path, trace_events({&found, 1})); }

void save_page(const Engine& engine, const std::optional<Arrays>& inputs, const std::filesystem::path& path) {
  save_text(path, html_page(engine, {.title = path.stem(), .inputs = inputs}));
}

}  // namespace

void bind_inspection(nb::module_& module) {
  using AsCall = nb::call_guard<Interruptible>;
  nb::class_<Profile>(module, "Profile")
      .def("text", &Profile::text)
      .def("json", &Profile::json)
      .def("save_trace", save_trace);
  module.def("profile", profile_engine, nb::arg(), nb::arg().none(), nb::arg(), AsCall());
  module.def("save_page", save_page, nb::arg(), nb::arg().none(), nb::arg(), AsCall());
}

}  // namespace ingot::python
