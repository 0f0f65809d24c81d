#pragma once

#include "flags.hpp"
#include "ingot/engine.hpp"

namespace ingot::cli::trtexec {

/// Builds the model that --onnx names, as the other flags say.
Engine build_engine(const Flags& flags, Device device);

}  // namespace ingot::cli::trtexec
