#pragma once

#include "ir/graph.hpp"

namespace ingot {

/// Drops the state that no output and no assertion can ever depend on, such as the seeds that Keras advances for a
/// dropout that is switched off. It would make calls take turns for nothing.
Graph drop_unobserved_state(Graph graph);

}  // namespace ingot
