// The words of Engine::summary that other reports share.
#pragma once

#include "ingot/array.hpp"
#include "ir/graph.hpp"

namespace ingot {

/// Such as "3.2 MB".
std::string size_text(size_t bytes);

/// Such as "ids=1x128 mask=1x128".
std::string shapes_text(const Shapes& shapes);

/// Of all its constants, those in regions too.
size_t weight_bytes(const Graph& graph);

}  // namespace ingot
