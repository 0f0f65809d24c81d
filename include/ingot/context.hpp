#pragma once

#include <optional>

#include "ingot/array.hpp"

namespace ingot {

struct CompiledModel;

/// One line of execution through an engine, with an arena and a stream of its own. It keeps the engine's weights
/// alive. Its calls run one after another, whichever threads and streams they come from.
class INGOT_API Context {
 public:
  /// See Engine::context.
  explicit Context(std::shared_ptr<const CompiledModel> compiled);
  Context(Context&& other) noexcept;
  Context& operator=(Context&& other) noexcept;
  /// Waits for what is still queued.
  ~Context();

  /// The shapes of the buffers that `enqueue` needs for inputs of these shapes.
  Shapes output_shapes(const Shapes& input_shapes) const;

  /// Queues one call on `stream`, or else on the context's own. On the CPU it is finished on return.
  ///
  /// Nothing is copied or converted: every array has the model's type and is on the engine's device, on a GPU at a
  /// multiple of 16 bytes. The memory and the stream must last until `synchronize`; the arrays' owners are held.
  /// Where the data steers the model, this waits for the GPU. Strings, and outputs whose sizes the data decides, need
  /// `run`.
  void enqueue(const Arrays& inputs, const Arrays& outputs, std::optional<Stream> stream = {});

  /// As `enqueue`, for a caller who waits for `stream` by other means and may then destroy it. The call runs on the
  /// context's own stream, after the work that is on `stream` and before the work that follows there.
  void enqueue_within(const Arrays& inputs, const Arrays& outputs, Stream stream);

  /// Waits for the queued calls, and throws what they ran into, such as an index out of range.
  void synchronize();

  /// As Engine::run.
  Arrays run(const Arrays& inputs);

  /// The next call starts from the model's saved values. See Engine::has_state.
  void reset_state();

  /// The context's own stream. Null on the CPU.
  Stream stream() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace ingot
