// The members of the generated structs that complete a kernel template: constants, sizes, readers and epilogues.
#pragma once

#include "backend/cuda/codegen/source_writer.hpp"
#include "loop/loop.hpp"

namespace ingot::cuda {

void open_struct(SourceWriter& out, std::string_view name);
void write_constants(SourceWriter& out, std::initializer_list<std::pair<std::string_view, int64_t>> constants);
void write_sizes(SourceWriter& out, std::initializer_list<std::pair<std::string_view, Dim>> sizes);
void write_buffer(SourceWriter& out, std::string_view name, size_t slot);

// These take a loop of one phase whose store holds the value, and write a function with an argument for each axis.
// Along the last axis, that counts groups of `vector` elements.

/// Gives one element.
void write_element_reader(SourceWriter& out, std::string_view name, const loop::Loop& loop);
/// Gives what `left_bits` in gemm_common.cuh turns into elements of `dtype`.
void write_left_reader(SourceWriter& out, const loop::Loop& loop, int64_t vector, DType dtype);

/// What a thread may hold of an epilogue's loads while the products run.
struct FetchRoom {
  int64_t registers = 0;
  int64_t rows = 1;  ///< Of the thread's results.
  int64_t columns = 1;
};

/// What gemm_common.cuh needs to finish runs of `run` sums. The loop's axes are [batch, rows, columns].
void write_epilogue(SourceWriter& out, const Problem& problem, const loop::Loop& loop, int64_t run,
                    FetchRoom room = {});

}  // namespace ingot::cuda
