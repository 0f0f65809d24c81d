#include "backend/cuda/codegen/gemm.hpp"

#include "backend/cuda/codegen/lanes.hpp"
#include "passes/fuse.hpp"

namespace ingot::cuda {
namespace {

void write_epilogue(SourceWriter& out, const Gemm& gemm) {
  const loop::Loop loop = loop::lower_gemm_epilogue(*gemm.problem.body);
  const loop::Phase& phase = loop.phases.front();
  const loop::Store& store = phase.store.value();
  const int64_t vector = vector_width(gemm.sizes.columns, 8);
  Lanes lanes = spread(spread(spread(Lanes(1), loop.axes[0], "_batch", 1), loop.axes[1], "_row", 1), loop.axes[2],
                       "_piece", vector);
  for (size_t i = 0; i < lanes.size(); ++i) lanes[i].product = format("product[{}]", i);

  write_constants(out, {{"kVector", vector}});
  out.line("using Result = {};", type_name(loop.code[store.value].dtype));
  constexpr std::string_view place = "const Args& args, int _batch, int _row, int _piece";
  out.open(format("static __forceinline__ void compute({}, const float* product, Result* results)", place));
  print_code(out, loop, phase.code, lanes);
  for (size_t i = 0; i < lanes.size(); ++i) {
    const std::string result = format("results[{}]", i);
    out.line("{} = {};", result, std::exchange(lanes[i].values.at(store.value), result));
  }
  out.close();
  out.open(format("static __forceinline__ void store({}, const Result* results)", place));
  out.line("using ingot::store;");
  print_store(out, store, gemm.problem.output_slot(), lanes);
  out.close();
}

}  // namespace

Gemm::Gemm(Problem step, Bindings sizes_to_tune_for)
    : problem(std::move(step)),
      profile(std::move(sizes_to_tune_for)),
      anchor(anchor_of(*problem.body)),
      sizes(loop::gemm_sizes(*anchor)),
      element(problem.math == Math::fp16 ? DType::f16 : DType::f32) {}

void write_size_function(SourceWriter& out, std::string_view name, const Dim& size) {
  out.line("static int {}(const Args& args) {{ return {}; }}", name, out.integer(size));
}

void write_constants(SourceWriter& out, std::initializer_list<std::pair<std::string_view, int64_t>> constants) {
  for (const auto& [name, value] : constants) out.line("static constexpr int {} = {};", name, value);
}

void open_gemm_struct(SourceWriter& out, const Gemm& gemm, int64_t tile_rows, int64_t tile_columns, int64_t split) {
  out.open("struct G");
  out.line("using Args = ::Args;");
  out.line("using Element = {};", type_name(gemm.element));
  write_constants(out, {{"kTileRows", tile_rows},
                        {"kTileColumns", tile_columns},
                        {"kSplit", split},
                        {"kBatched", gemm.sizes.batch != 1}});
  write_size_function(out, "rows", gemm.sizes.rows);
  write_size_function(out, "columns", gemm.sizes.columns);
  write_epilogue(out, gemm);
}

}  // namespace ingot::cuda
