#pragma once

#include <filesystem>
#include <variant>

#include "ingot/accuracy.hpp"
#include "ingot/context.hpp"
#include "ingot/precision.hpp"
#include "ingot/progress.hpp"

namespace ingot {

/// A fixed size, an expression over the inputs' free sizes, such as "batch", or "?" if the data decides it.
using Extent = std::variant<std::int64_t, std::string>;

struct INGOT_API TensorInfo {
  std::string name;
  DType dtype;
  std::vector<Extent> shape;
  bool is_sequence = false;  ///< It is passed as a list, and the type and the shape are those of each item.
  bool is_optional = false;  ///< It may be missing from the inputs, or from the results.

  /// Such as "float32[batch, 3]".
  std::string type_text() const;
};

/// The input shapes that a caller expects, as in an optimization profile of TensorRT.
struct ShapeRange {
  Shapes min;
  Shapes opt;
  Shapes max;
};

/// One kernel or library call of an engine.
struct StepInfo {
  std::vector<std::string> ops;
  std::string source;  ///< The model's node that it stands for.
  std::string tactic;  ///< What runs it.
  std::string result;  ///< The type, as stored.
  bool on_gpu = false;
};

/// Whether calls may be joined along their first axis, or cut there, with the same result for each row.
struct RowIndependence {
  /// The inputs that hold rows, as many in each. Calls that are joined must agree in the values of the others.
  std::vector<std::string> inputs;
  std::string obstacle;  ///< Empty if it is proved. Otherwise why not, and `inputs` is a guess from the shapes.
};

/// A compiled model. It is immutable, so threads may share it, and copies are cheap.
class INGOT_API Engine {
 public:
  /// See `build` and `load`.
  explicit Engine(std::shared_ptr<const CompiledModel> compiled);

  const std::vector<TensorInfo>& inputs() const;
  const std::vector<TensorInfo>& outputs() const;
  Device device() const;
  Precision precision() const;
  /// What its build measured and widened. Nothing in fp32.
  const std::optional<Accuracy>& accuracy() const;
  /// The input shapes that it was tuned for.
  std::vector<Shapes> profiles() const;
  /// Those of its build, completed for every input. They never limit what runs.
  const std::vector<ShapeRange>& ranges() const;
  /// The outputs' shapes for inputs of these shapes, with -1 where the data decides a size.
  Shapes output_shapes(const Shapes& input_shapes) const;
  /// Tries to prove that each row of the outputs follows from the same row of the inputs alone.
  RowIndependence row_independence() const;
  std::vector<StepInfo> steps() const;
  /// A few lines for people: the device, the precision, the inputs and outputs, the steps and the memory.
  std::string summary() const;

  /// Runs one call on a context borrowed from a pool, and waits for it. Inputs are converted as by Array::as.
  ///
  /// Inputs on a GPU are read after the work on CUDA's default stream. A GPU engine that is given any leaves its
  /// results on the GPU, ready for every stream; dropping one waits for the GPU, so that queued readers are safe.
  Arrays run(const Arrays& inputs) const;

  /// Whether the model writes variables, which each call then leaves for the next. Every context has its own; `run`
  /// uses one context for all threads, whose calls take turns.
  bool has_state() const;
  /// The next `run` starts from the model's saved values.
  void reset_state() const;

  Context context() const;

  /// The same model, scales and wide layers, tuned for other sets of input shapes.
  Engine tuned_for(const std::vector<Shapes>& shapes, const Progress& progress = {}) const;

  /// The file at `path` is replaced whole or not at all.
  void save(const std::filesystem::path& path) const;
  /// What `save` would write.
  std::string serialize() const;

  const CompiledModel& compiled() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

struct LoadOptions {
  /// Automatic means the kind of device that the engine was built for, or else the CPU.
  Device device = {};
  int threads = 0;  ///< For the CPU; 0 means one for each core.
  Progress progress = {};
  /// Takes the line that says that the engine runs on another kind of device. If empty, standard error does.
  std::function<void(const std::string&)> log = {};
};

/// `path` is an engine file, or a SavedModel that `ingot.tftrt` wrote.
INGOT_API Engine load(const std::filesystem::path& path, const LoadOptions& options = {});

/// As `load`, from an engine file's bytes, which it copies.
INGOT_API Engine deserialize(std::string_view bytes, const LoadOptions& options = {});

/// The engine files in the SavedModel `folder`, by the key of their signature. Empty for any other path.
INGOT_API std::map<std::string, std::filesystem::path> engines_in(const std::filesystem::path& folder);

/// Whether `path` is a file that starts as engines do.
INGOT_API bool is_engine_file(const std::filesystem::path& path);

/// Such as "fp16".
INGOT_API std::string_view name_of(Precision precision);
INGOT_API Precision precision_named(std::string_view name);

/// Ingot's release, such as "0.1.0".
INGOT_API std::string_view version();

}  // namespace ingot
