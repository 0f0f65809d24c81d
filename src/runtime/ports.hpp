// Sequences, optionals and outputs of varying rank: between what callers pass and the lists that the graph holds.
#pragma once

#include "ingot/engine.hpp"
#include "ir/graph.hpp"

namespace ingot {

/// Describes the lists among the inputs and outputs by what they hold.
void describe_ports(const Graph& graph, std::vector<TensorInfo>& inputs, std::vector<TensorInfo>& outputs);

/// An input's list, with its items converted and checked. `given` is null for an optional that was left out.
Array packed_input(const TensorInfo& input, const Array* given);
/// Whether the array, or an item of it, is on a GPU.
bool has_gpu_memory(const Array& array);
/// Moves the numbers in `list` to the engine's device, and gives a view that lasts as long as `list`.
Tensor placed_list(Array& list, Device device);

/// What callers see of an input or an output that may be such a list. Nothing, for an empty optional.
std::optional<Array> unpacked(const TensorInfo& tensor, const Array& held);

}  // namespace ingot
