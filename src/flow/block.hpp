#pragma once

#include "backend/common/program.hpp"

namespace ingot::flow {

struct CompiledSegment {
  std::unique_ptr<Program> program;
  bool on_gpu = false;
  size_t number = 0;  ///< Among all the segments of the model.
  Bindings typical;   ///< A value for each symbol that it depends on.
};

struct Action;

/// A partitioned graph, ready to run. Its parameters are its first cells.
struct Block {
  size_t cell_count = 0;
  std::vector<Action> actions;
  std::vector<size_t> results;
};

/// A node of a partitioned graph, with its values as numbered cells.
struct Action {
  const Node* node;
  std::vector<size_t> inputs = {};
  std::vector<size_t> outputs = {};
  std::vector<size_t> last_reads = {};  ///< The cells that nothing needs afterwards.
  Shape defines = {};
  std::optional<CompiledSegment> segment = {};
  std::vector<Block> regions = {};
};

/// Whether it is listed among an engine's steps: it is no segment, and does more than name or check a value.
bool is_interpreted_step(const Action& action);

/// The blocks point into `partitioned`.
Block compile_block(const Graph& partitioned, const CompileOptions& options);

/// What a program from flow::compile interprets. Null if it is of kernels alone.
const Block* block_of(const Program& program);

/// In running order, regions included.
void for_each_action(const Block& block, const std::function<void(const Action&)>& visit);

}  // namespace ingot::flow
