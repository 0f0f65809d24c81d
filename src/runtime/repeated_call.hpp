#pragma once

#include "ingot/engine.hpp"

namespace ingot {

/// The inputs in host memory and in the model's own types.
Arrays host_inputs(const Engine& engine, const Arrays& inputs);

/// One call to be measured, in a context of its own, with its data on the engine's device.
class RepeatedCall {
 public:
  /// Makes the call once. `inputs` are from `host_inputs`.
  RepeatedCall(const Engine& engine, const Arrays& inputs);

  /// Only queues it, if the model allows that.
  void operator()();
  Context& context() { return context_; }

 private:
  Context context_;
  Arrays inputs_;
  Arrays outputs_;
  bool can_queue_;
};

}  // namespace ingot
