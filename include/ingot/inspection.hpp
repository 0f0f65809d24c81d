// What an engine runs, and in what memory. docs/inspecting.md explains it.
#pragma once

#include "ingot/engine.hpp"

namespace ingot {

/// A node of the user's model.
struct LayerName {
  std::string name;
  std::string op;  ///< Such as "Conv2D". Empty for what converts an input or an output.
};

/// What a step's graph asks for, whichever kernel runs it.
struct Work {
  double operations = 0;  ///< A multiply-add is two.
  double bytes = 0;       ///< Each element that is read or written counts once.
};

/// Steps, inputs and outputs are numbered by their places in the Inspection and in the engine.
struct StepDetail : StepInfo {
  std::vector<LayerName> layers = {};  ///< All that are fused into it, in the order of their work.
  /// That in which it multiplies, such as "int8", or else that of its result, such as "fp16" or "int64".
  std::string precision = {};
  std::vector<std::size_t> reads_steps = {};  ///< They come before it.
  std::vector<std::size_t> reads_inputs = {};
  std::vector<std::size_t> gives_outputs = {};
  std::optional<std::size_t> parent = {};  ///< The loop or the branch that it is in,
  std::string region = {};                 ///< and where there: "condition", "body", "then" or "else".
  std::size_t weight_bytes = 0;            ///< Of the constants that it reads, as the engine's file holds them.
  /// Of one run. These are missing for an interpreted step, and where the data decides the sizes.
  std::optional<Work> work = {};
  std::optional<std::size_t> result_bytes = {};
  std::size_t scratch_bytes = 0;
};

/// A part of an arena, which is in use from one step to another, both included.
struct ArenaBlock {
  std::size_t offset = 0;
  std::size_t bytes = 0;
  std::size_t first_step = 0;
  std::size_t last_step = 0;
  std::size_t owner = 0;  ///< The step whose result or scratch memory it is.
  bool is_scratch = false;
};

/// The memory for the temporaries of consecutive kernels. An engine with interpreted steps has several.
struct Arena {
  std::size_t bytes = 0;
  std::vector<ArenaBlock> blocks = {};
};

struct INGOT_API Inspection {
  Engine engine;
  Shapes shapes = {};  ///< Of the inputs. Empty if they have free sizes and the engine has no profile.
  std::vector<StepDetail> steps = {};
  std::vector<Arena> arenas = {};

  /// As `ingot inspect` prints it.
  std::string text() const;
  std::string json() const;
};

/// Runs nothing. Sizes that `shapes` leaves open are those of the engine's first profile.
INGOT_API Inspection inspect(const Engine& engine, const Shapes& shapes = {});

struct StepError {
  /// The relative L2 error of its result, to which all the steps before it contribute. Infinite if numbers are lost.
  /// Nothing unless it stores floats or their 8-bit codes, and ran.
  std::optional<double> error = {};
  /// It depends on a top-k, an arg max, a threshold or a random number, so it may differ with nothing being wrong.
  bool follows_decision = false;
};

/// Runs the engine's graph on the CPU in `precision` and in float32, on up to four samples of `inputs`, and compares
/// the result of each step of its Inspection.
///
/// An fp32 engine is lowered as a build would begin to, with `inputs` as the calibration. Any other takes only its own
/// precision. Of what is in 8 bits already, this shows the rounding of the activations alone.
INGOT_API std::vector<StepError> step_errors(const Engine& engine, const Arrays& inputs, Precision precision);

struct PageOptions {
  std::string title = "Engine";
  std::optional<Arrays> inputs = {};  ///< What to measure on. The default is `sample_inputs` of `shapes`.
  Shapes shapes = {};
  Progress progress = {};
};

/// One self-contained HTML page with the graph, a profile, the memory plan and the layers' errors. If a measurement
/// cannot be made, the page says why in its place; but inputs that were given and that the model refuses are an error.
INGOT_API std::string html_page(const Engine& engine, const PageOptions& options = {});

}  // namespace ingot
