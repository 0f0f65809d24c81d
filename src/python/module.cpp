// ingot._native: the C++ API as it is. The package around it gives it Python's manners.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <bit>

#include "addresses.hpp"
#include "arrays.hpp"
#include "base/error.hpp"
#include "ingot/ingot.hpp"
#include "inspection.hpp"
#include "plain_call.hpp"
#include "signals.hpp"
#include "strings.hpp"

namespace ingot::python {
namespace {

using WithoutGil = nb::call_guard<nb::gil_scoped_release>;
using AsCall = nb::call_guard<Interruptible>;

/// Shows progress, and lets Python's signal handlers run, so that Ctrl-C stops the work.
Progress interruptible(ProgressLine& line) {
  return [&line](std::string_view stage, std::size_t done, std::size_t total) {
    line(stage, done, total);
    run_signal_handlers();
  };
}

Calibration make_calibration(std::function<std::optional<Arrays>()> batches, const std::string& files,
                             const std::string& cache, std::string_view method, double percentile) {
  return {std::move(batches), files, cache, range_method_named(method), percentile};
}

Engine build_engine(const ModelSource& model, std::string_view device, std::string_view precision,
                    std::optional<std::string> signature, std::vector<std::string> inputs,
                    std::vector<std::string> outputs, std::vector<Shapes> shapes, std::vector<ShapeRange> ranges,
                    const std::map<std::string, std::string>& type_names, const Calibration& calibration,
                    std::optional<double> max_error, std::vector<std::string> wide_layers, int threads) {
  std::map<std::string, DType> io_types;
  for (const auto& [name, type] : type_names) io_types[name] = numeric_type_named(type);
  ProgressLine line;
  return build(model, {.device = Device::named(device),
                       .precision = precision_named(precision),
                       .signature = std::move(signature),
                       .inputs = std::move(inputs),
                       .outputs = std::move(outputs),
                       .shapes = std::move(shapes),
                       .ranges = std::move(ranges),
                       .io_types = std::move(io_types),
                       .calibration = calibration,
                       .max_error = max_error,
                       .wide_layers = std::move(wide_layers),
                       .threads = threads,
                       .progress = interruptible(line)});
}

using Bytes = nb::ndarray<const std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

std::string_view view_of(const Bytes& bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

Engine load_engine(const std::variant<Bytes, std::filesystem::path>& source, std::string_view device, int threads,
                   std::function<void(const std::string&)> log) {
  ProgressLine line;
  const LoadOptions options{
      .device = Device::named(device), .threads = threads, .progress = interruptible(line), .log = std::move(log)};
  const Bytes* bytes = std::get_if<Bytes>(&source);
  return bytes ? deserialize(view_of(*bytes), options) : load(std::get<std::filesystem::path>(source), options);
}

Engine tuned_engine(const Engine& engine, const std::vector<Shapes>& shapes) {
  ProgressLine line;
  return engine.tuned_for(shapes, interruptible(line));
}

nb::bytes engine_bytes(const Engine& engine) {
  const std::string bytes = engine.serialize();
  return nb::bytes(bytes.data(), bytes.size());
}

void bind_error(nb::module_& module) {
  PyObject* type = PyErr_NewExceptionWithDoc("ingot.Error", "Every failure that a user can cause.", nullptr, nullptr);
  module.attr("Error") = nb::steal(type);
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* error_type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Error& error) {
          // Names from a damaged file need not be UTF-8; this formatting replaces what is not.
          PyErr_Format(static_cast<PyObject*>(error_type), "%s", error.what());
        }
      },
      type);
}

void bind_array(nb::module_& module) {
  nb::class_<Array>(module, "Array")
      .def_prop_ro("dtype", [](const Array& array) { return name_of(array.dtype()); })
      .def_prop_ro("shape", &Array::shape)
      .def_prop_ro("device", [](const Array& array) { return array.device().name(); })
      .def("copy_to", &Array::copy_to, WithoutGil())
      .def("export", export_array)
      .def("host_bytes", export_host_bytes)
      .def("items", [](const Array& list) { return std::vector(list.items().begin(), list.items().end()); })
      .def("strings", export_strings);
  module.def("list_of", &Array::of_list);
  module.def("view", [](const std::string& where, const nb::ndarray<nb::ro>& source) {
    return located(where, [&] { return import_array(source); });
  });
  module.def("view_bits", [](const std::string& where, const nb::ndarray<nb::ro>& source, const std::string& type) {
    return located(where, [&] { return renamed_array(import_array(source), type); });
  });
  module.def("copy_strings", [](const std::string& where, nb::handle source) {
    return located(where, [&] { return import_strings(source); });
  });
}

void bind_context(nb::module_& module) {
  nb::class_<Context>(module, "Context")
      .def_prop_ro("stream", [](const Context& context) { return std::bit_cast<std::uintptr_t>(context.stream()); })
      .def("output_shapes", &Context::output_shapes, WithoutGil())
      .def("run", &Context::run, AsCall())
      .def("run_plain", run_plain<Context>, nb::arg().none(), nb::arg(), nb::arg())
      .def("enqueue_plain", enqueue_plain, nb::arg().none(), nb::arg().none(), nb::arg())
      .def("synchronize", &Context::synchronize, WithoutGil())
      .def("reset_state", &Context::reset_state, WithoutGil())
      .def(
          "enqueue",
          [](Context& context, const Arrays& inputs, const Arrays& outputs, std::uintptr_t stream) {
            context.enqueue(inputs, outputs, std::bit_cast<Stream>(stream));
          },
          AsCall())
      .def(
          "enqueue_within",
          [](Context& context, const Arrays& inputs, const Arrays& outputs, std::uintptr_t stream) {
            context.enqueue_within(inputs, outputs, std::bit_cast<Stream>(stream));
          },
          AsCall());
}

void bind_accuracy(nb::module_& module) {
  const nb::class_<Calibration> opaque(module, "Calibration");
  module.def("calibration", make_calibration, nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg());
  nb::class_<WideLayer>(module, "WideLayer").def_ro("source", &WideLayer::source).def_ro("reason", &WideLayer::reason);
  nb::class_<Accuracy>(module, "Accuracy")
      .def_ro("error", &Accuracy::error)
      .def_ro("max_error", &Accuracy::max_error)
      .def_ro("samples", &Accuracy::samples)
      .def_ro("synthetic", &Accuracy::synthetic)
      .def_ro("share", &Accuracy::share)
      .def_ro("wide_layers", &Accuracy::wide_layers);
}

void bind_model(nb::module_& module) {
  nb::class_<ModelSource>(module, "ModelSource")
      .def(nb::init<std::filesystem::path>())
      .def_rw("is_onnx", &ModelSource::is_onnx)
      .def("__init__", [](ModelSource* source, const std::filesystem::path& path, const Bytes& onnx) {
        new (source) ModelSource(path, std::string(view_of(onnx)));
      });
  nb::class_<ShapeRange>(module, "ShapeRange")
      .def(nb::init<Shapes, Shapes, Shapes>())
      .def_ro("min", &ShapeRange::min)
      .def_ro("opt", &ShapeRange::opt)
      .def_ro("max", &ShapeRange::max);
  nb::class_<NodeInfo>(module, "NodeInfo")
      .def_ro("source", &NodeInfo::source)
      .def_ro("name", &NodeInfo::name)
      .def_ro("op", &NodeInfo::op)
      .def_ro("outputs", &NodeInfo::outputs)
      .def_ro("computes", &NodeInfo::computes);
  nb::class_<ModelInfo>(module, "ModelInfo")
      .def_ro("inputs", &ModelInfo::inputs)
      .def_ro("outputs", &ModelInfo::outputs)
      .def_ro("nodes", &ModelInfo::nodes);
  module.def(
      "describe_model",
      [](const ModelSource& model, std::vector<std::string> outputs) {
        return describe_model(model, {.outputs = std::move(outputs)});
      },
      WithoutGil());
}

void bind_verify(nb::module_& module) {
  nb::class_<Finding>(module, "Finding")
      .def_ro("subject", &Finding::subject)
      .def_ro("detail", &Finding::detail)
      .def_ro("failed", &Finding::failed);
  nb::class_<Verification>(module, "Verification")
      .def_ro("findings", &Verification::findings)
      .def_prop_ro("passed", &Verification::passed)
      .def("text", &Verification::text);
  module.def(
      "verify",
      [](const Engine& engine, const std::optional<Arrays>& inputs, const Arrays& expected,
         std::optional<double> tolerance) { return verify(engine, {inputs, expected, tolerance}); },
      nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none(), AsCall());
}

nb::object call_within(double seconds, const nb::callable& work) {
  const Deadline deadline{Deadline::Seconds(seconds)};
  return work();
}

void bind_engine(nb::module_& module) {
  nb::class_<TensorInfo>(module, "TensorInfo")
      .def_ro("name", &TensorInfo::name)
      .def_prop_ro("dtype", [](const TensorInfo& tensor) { return name_of(tensor.dtype); })
      .def_ro("is_sequence", &TensorInfo::is_sequence)
      .def_ro("is_optional", &TensorInfo::is_optional)
      .def_ro("shape", &TensorInfo::shape);
  nb::class_<StepInfo>(module, "StepInfo")
      .def_ro("ops", &StepInfo::ops)
      .def_ro("source", &StepInfo::source)
      .def_ro("tactic", &StepInfo::tactic)
      .def_ro("result", &StepInfo::result)
      .def_ro("on_gpu", &StepInfo::on_gpu);
  nb::class_<RowIndependence>(module, "RowIndependence")
      .def_ro("inputs", &RowIndependence::inputs)
      .def_ro("obstacle", &RowIndependence::obstacle);
  nb::class_<Engine>(module, "Engine")
      .def_prop_ro("inputs", &Engine::inputs, nb::rv_policy::copy)
      .def_prop_ro("outputs", &Engine::outputs, nb::rv_policy::copy)
      .def_prop_ro("device", [](const Engine& engine) { return engine.device().name(); })
      .def_prop_ro("precision", [](const Engine& engine) { return name_of(engine.precision()); })
      .def_prop_ro("accuracy", &Engine::accuracy, nb::rv_policy::copy)
      .def_prop_ro("has_state", &Engine::has_state)
      .def("reset_state", &Engine::reset_state, WithoutGil())
      .def("profiles", &Engine::profiles)
      .def_prop_ro("ranges", &Engine::ranges, nb::rv_policy::copy)
      .def("output_shapes", &Engine::output_shapes)
      .def("row_independence", &Engine::row_independence, WithoutGil())
      .def("tuned_for", tuned_engine, WithoutGil())
      .def("serialize", engine_bytes)
      .def("steps", &Engine::steps)
      .def("summary", &Engine::summary)
      .def("run", &Engine::run, AsCall())
      .def("run_plain", run_plain<const Engine>, nb::arg().none(), nb::arg(), nb::arg())
      .def("context", &Engine::context, WithoutGil())
      .def("save", &Engine::save, WithoutGil());
}

}  // namespace
}  // namespace ingot::python

NB_MODULE(_native, module) {
  using namespace ingot::python;
  // Daemon threads and other frameworks may still hold engines and arrays at exit.
  nb::set_leak_warnings(false);
  bind_error(module);
  bind_array(module);
  bind_context(module);
  bind_accuracy(module);
  bind_addresses(module);
  bind_engine(module);
  bind_model(module);
  bind_verify(module);
  bind_inspection(module);
  module.def("call_within", call_within);
  module.def("build", build_engine, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), WithoutGil());
  module.def("load", load_engine, WithoutGil());
  module.def("supported_ops", ingot::supported_ops);
  module.def("version", ingot::version);
}
