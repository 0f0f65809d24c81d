#pragma once

#include "ir/graph.hpp"

namespace ingot {

/// Gives the named inputs and outputs other types, with casts to and from the model's own.
void change_io_types(Model& model, const std::map<std::string, DType>& types);

}  // namespace ingot
