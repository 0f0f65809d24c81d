// Generates kernels from attention.cuh.
#include "backend/cuda/codegen/attention.hpp"

#include <algorithm>
#include <array>

#include "backend/cuda/codegen/gemm.hpp"
#include "backend/cuda/codegen/lanes.hpp"
#include "ops/attention.hpp"
#include "passes/fuse.hpp"

namespace ingot::cuda {
namespace {

/// The smallest tile of float32 heads this large still fits in the shared memory of every GPU.
constexpr int64_t max_head_size = 160;

struct Tile {
  int64_t rows;
  int64_t row_warps;
  int64_t key_warps;
  int64_t warp_keys;
};

class AttentionWriter {
 public:
  AttentionWriter(const Problem& problem, const Bindings& profile)
      : problem_(problem), profile_(profile), anchor_(*anchor_of(*problem.body)), element_(element_for(problem.math)) {}

  const Shape& queries() const { return anchor_.inputs[0].shape(); }
  const Shape& values() const { return anchor_.inputs[2].shape(); }
  Dim heads() const { return queries()[0] * queries()[2]; }
  Dim blocks(const Tile& tile) const { return heads() * ceil_div(queries()[1], tile.rows); }

  int64_t shared_bytes(const Tile& tile) const {
    const auto bytes = static_cast<int64_t>(size_of(element_));
    const int64_t key_pitch = padded(queries()[3]) * bytes + 16;
    const int64_t value_pitch = padded(values()[3]) * bytes + 16;
    return std::max(tile.rows * key_pitch + 2 * tile.key_warps * tile.warp_keys * (key_pitch + value_pitch),
                    tile.key_warps * tile.rows * (padded(values()[3]) + 10) * 4);
  }

  int64_t sums_in_thread(const Tile& tile) const {
    return tile.rows / tile.row_warps * (padded(values()[3]) + tile.warp_keys) / 32;
  }

  Tactics write(const Tile& tile) const {
    Operands operands(problem_, profile_);
    const std::array reads = {addressable(operands, 0), addressable(operands, 1), addressable(operands, 2)};
    const auto& op = *anchor_.op.as<Attention>();
    SourceWriter out(operands.slots());
    open_struct(out, "G");
    out.line("using Element = {};", type_name(element_));
    out.line("static float scale() {{ return {}; }}",
             print_literal(Tensor::of({}, std::vector{static_cast<float>(op.scale)})));
    write_constants(out, {{"kTileRows", tile.rows},
                          {"kTileColumns", values()[3].value()},
                          {"kBatched", true},
                          {"kRowWarps", tile.row_warps},
                          {"kKeyWarps", tile.key_warps},
                          {"kWarpKeys", tile.warp_keys},
                          {"kKeySize", queries()[3].value()},
                          {"kValueSize", values()[3].value()},
                          {"kZeroMaskedRows", op.zero_masked_rows},
                          {"kSharedBytes", shared_bytes(tile)}});
    write_sizes(out, {{"keys", values()[1]}});
    write_address(out, "query", reads[0]);
    write_address(out, "key", reads[1]);
    write_address(out, "value", reads[2]);
    write_bias(out);
    const auto index = [&](const Shape& at) { return index_in(queries(), at); };
    write_epilogue(out, problem_, loop::lower_epilogue(*problem_.body, {heads(), queries()[1], values()[3]}, index), 8);
    out.close(";");
    out.write_entry("FlashAttention<G>::run(args)", tile.row_warps * tile.key_warps * 32);
    Kernel kernel = std::move(out).finish("attention.cuh", blocks(tile));
    kernel.shared_bytes = shared_bytes(tile);
    return {std::move(operands).finish({std::move(kernel)})};
  }

 private:
  static int64_t padded(const Dim& size) { return rounded_up(size, 16).value(); }

  /// From [item and head, token, element] to the index in an operand of this shape.
  Shape index_in(const Shape& shape, const Shape& at) const {
    const Shape head = loop::unravel(at[0], Shape{queries()[0], queries()[2]});
    return {head[0], at[1], shape[2] == queries()[2] ? head[1] : head[1] / (queries()[2] / max(shape[2], 1)), at[2]};
  }

  loop::Loop lower_operand(const Graph& body, Value operand) const {
    const Shape& shape = operand.shape();
    return loop::lower_read(body, operand, {heads(), shape[1], shape[3]},
                            [&](const Shape& at) { return loop::Place{index_in(shape, at)}; });
  }

  /// Reads the operand where it lies, if the kernel can copy it from there, or else from a dense copy.
  loop::Loop addressable(Operands& operands, size_t input) const {
    const Value operand = anchor_.inputs[input];
    loop::Loop in_place = lower_operand(*problem_.body, operand);
    if (is_addressable(in_place, problem_.slots, element_)) return in_place;
    Shape shape = operand.shape();
    shape[3] = rounded_up(shape[3], 8);
    const size_t slot = operands.arranged(operand, element_, [&](Builder& b, Value x) {
      return b.pad(x, Shape(4, 0), {0, 0, 0, shape[3] - x.shape()[3]}, 0.0);
    });
    Graph copy;
    loop::Loop from_copy = lower_operand(copy, copy.add_parameter({operand.dtype(), shape}));
    from_copy.code.front().buffer = slot;
    return from_copy;
  }

  void write_bias(SourceWriter& out) const {
    if (anchor_.inputs.size() < 4) return out.line("static float bias(const Args&, int, int, int) {{ return -0.0f; }}");
    const Value bias = anchor_.inputs[3];
    const auto place = [&](const Shape& at) {
      Shape index = permuted(index_in(queries(), at), Ints{0, 2, 1, 3});
      for (size_t axis = 0; axis < index.size(); ++axis) {
        if (bias.shape()[axis] == 1) index[axis] = 0;
      }
      return loop::Place{index};
    };
    write_element_reader(out, "bias",
                         loop::lower_read(*problem_.body, bias, {heads(), queries()[1], values()[1]}, place));
  }

  const Problem& problem_;
  const Bindings& profile_;
  const Node& anchor_;
  DType element_;
};

}  // namespace

bool fits_attention_kernel(const Values& inputs) {
  return inputs[0].dtype() == DType::f32 && std::ranges::all_of(std::span(inputs).first(3), [](Value operand) {
           const int64_t size = operand.shape()[3].constant().value_or(0);
           return size > 0 && size <= max_head_size;
         });
}

std::vector<Candidate> attention_candidates(const Problem& problem, const Bindings& profile) {
  constexpr auto tiles = std::to_array<Tile>({{64, 4, 1, 32},
                                              {64, 4, 1, 64},
                                              {128, 4, 1, 32},
                                              {128, 4, 1, 64},
                                              {32, 2, 4, 32},
                                              {16, 1, 4, 32},
                                              {16, 1, 4, 16}});
  constexpr Tile smallest{16, 1, 1, 16};
  const int64_t max_sums = element_for(problem.math) == DType::f32 ? 80 : 128;
  const int64_t max_shared_bytes = int64_t{1024} * (problem.target.architecture >= 80 ? 99 : 64);
  const AttentionWriter writer(problem, profile);
  std::vector<Candidate> candidates;
  const auto add = [&](const Tile& tile) {
    candidates.push_back({format("attention {} rows, warps {}x{}, {} keys each", tile.rows, tile.row_warps,
                                 tile.key_warps, tile.warp_keys),
                          [=] { return AttentionWriter(problem, profile).write(tile); }});
  };
  const int64_t rows = typical(writer.queries()[1], profile);
  for (const Tile& tile : tiles) {
    const int64_t blocks = typical(writer.blocks(tile), profile);
    const bool suits = tile.key_warps > 1
                           ? blocks <= 4 * problem.target.multiprocessors || rows <= tile.rows
                           : tile.rows == 64 || (rows > 64 && blocks * 2 >= problem.target.multiprocessors);
    if (suits && writer.shared_bytes(tile) <= max_shared_bytes && writer.sums_in_thread(tile) <= max_sums) add(tile);
  }
  if (candidates.empty()) add(smallest);
  return candidates;
}

}  // namespace ingot::cuda
