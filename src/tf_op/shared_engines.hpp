// TensorFlow makes a kernel for every function that a node is inlined into, and they all share one engine.
#pragma once

#include "ingot/engine.hpp"

namespace ingot::tf_op {

struct EngineSource {
  std::string id;    ///< Unique to one conversion, whereas a path may be saved to again.
  std::string path;  ///< Read only if the engine is not loaded.
  std::string device;
};

/// For the loading of a SavedModel. If the model has state, later claims get a new engine with the saved state.
std::shared_ptr<const Engine> preload_engine(const EngineSource& source);

std::shared_ptr<const Engine> claim_engine(const EngineSource& source);

}  // namespace ingot::tf_op
