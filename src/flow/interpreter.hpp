#pragma once

#include "flow/block.hpp"
#include "flow/program.hpp"

namespace ingot::flow {

/// `gpu` is the device's number, if any segment may run there. The graph and its block outlive the executor.
std::unique_ptr<Executor> make_interpreter(const Graph& partitioned, const Block& block, std::optional<int> gpu);

}  // namespace ingot::flow
