#include "backend/cuda/codegen/hopper.hpp"

#include <array>

namespace ingot::cuda {
namespace {

bool within(const Dim& value, int64_t low, int64_t high) {
  return value.bounds().low >= low && value.bounds().high <= high;
}

std::optional<TiledLeft> with_window(TiledLeft left, const Conv& conv, const Shape& input) {
  Window& window = left.window.emplace(conv.window);
  left.image = {input.begin(), input.end() - 1};
  if (conv.groups > 1 || window.rank() > 2 || element_count(conv.spacing) > 1) return std::nullopt;
  if (window.rank() == 1) {
    window = {{1, window.kernel[0]},
              {1, window.strides[0]},
              {1, window.dilations[0]},
              {0, window.pads[0]},
              {1, window.output[0]}};
    left.image.insert(left.image.begin() + 1, 1);
    if (left.view) left.view->strides.insert(left.view->strides.begin() + 1, left.view->strides.front());
  }
  for (size_t axis = 0; axis < 2; ++axis) {
    // The limits of the descriptor's fields; and it cannot describe an empty image, whose padding alone has outputs.
    const Dim& size = left.image[axis + 1];
    const bool fits = window.strides[axis] <= 8 && window.span(axis) <= 128 && within(window.pads[axis], -127, 127) &&
                      within(left.upper_corner(axis), -128, 127) &&
                      (provably_non_negative(size - 1) ||
                       provably_non_negative(window.span(axis) - 1 - window.pads[axis] - window.pad_after(axis, size)));
    if (!fits) return std::nullopt;
  }
  return left;
}

/// With the strides of [batch, rows], if the rows are evenly spaced.
std::optional<WordRows> as_matrix(WordRows rows) {
  std::optional<Dim> pitch;
  Dim count = 1;
  for (size_t axis = rows.strides.size(); axis-- > 0;) {
    if (rows.shape[axis] == 1) continue;
    if (!pitch) pitch = rows.strides[axis];
    if (rows.strides[axis] != *pitch * count) return std::nullopt;
    count = count * rows.shape[axis];
  }
  rows.strides = {pitch.value_or(rows.shape.back()) * count, pitch.value_or(rows.shape.back())};
  return rows;
}

/// The instruction's depth and types, and the options that those take.
std::pair<std::string_view, std::string> wgmma_form(const Wgmma& wgmma) {
  const std::string with_layouts = format(", 1, 1{}, {:d}", wgmma.left_in_registers ? "" : ", 0", wgmma.depth_is_outer);
  switch (wgmma.left) {
    case DType::f16: return {"k16.f32.f16.f16", with_layouts};
    case DType::bf16: return {"k16.f32.bf16.bf16", with_layouts};
    case DType::f8e4m3: return {"k32.f32.e4m3.e4m3", ", 1, 1"};
    case DType::i8: return {"k32.s32.s8.s8", ""};
    case DType::u8: return {"k32.s32.u8.s8", ""};
    default: return {"k8.f32.tf32.tf32", ", 1, 1"};
  }
}

}  // namespace

// Each quarter of a multiprocessor has 512 registers for each lane, to share among its warps.
int64_t Crew::registers() const {
  if (shares_registers()) return 232;
  return std::min<int64_t>(512 / ceil_div(threads() / 32 * resident, 4).value() / 8 * 8, 248);
}

int64_t Crew::shared_bytes() const {
  constexpr int64_t in_multiprocessor = int64_t{228} * 1024;
  constexpr int64_t reserved_for_block = 1024;
  return in_multiprocessor / resident - reserved_for_block;
}

int64_t TiledLeft::row_bytes() const {
  const int64_t tap_bytes = channels * element_bytes;
  return tap_bytes <= 32 ? 32 : tap_bytes <= 64 ? 64 : 128;
}

std::optional<TiledLeft> tiled_left(const Gemm& gemm) {
  const Shape& input = gemm.anchor->inputs[0].shape();
  const auto* conv = gemm.anchor->op.as<Conv>();
  TiledLeft left{(conv ? input.back() : gemm.sizes.depth).constant().value_or(0), gemm.element_bytes()};
  const bool fills_words = left.channels > 0 && left.channels * left.element_bytes % 16 == 0;
  if (gemm.problem.target.architecture != 90 || !gemm.uses_tensor_cores() || !fills_words) return std::nullopt;
  if (!gemm.dense_left()) left.view = rows_in_place(gemm.problem, gemm.anchor->inputs[0], gemm.left_element);
  if (gemm.is_pointwise()) {
    left.view = left.view && gemm.sizes.batch == 1 ? as_matrix(*left.view) : std::nullopt;
    return left;
  }
  return conv ? with_window(left, *conv, input) : std::nullopt;
}

size_t add_left(Operands& operands, const Gemm& gemm, const TiledLeft& left) {
  if (const auto slot = left.view ? left.view->slot : gemm.dense_left()) return *slot;
  return operands.arranged(gemm.anchor->inputs[0], gemm.left_element,
                           [](Builder& /*b*/, Value whole) { return whole; });
}

// Inline assembly must list every register, so this one function cannot be a template.
void write_wgmma(SourceWriter& out, std::string_view name, const Wgmma& wgmma) {
  const auto [element, columns, left_in_registers, depth_is_outer] = wgmma;
  const int64_t count = columns / 2;
  const Ints sums = first_integers(count);
  const auto [form, options] = wgmma_form(wgmma);
  const char kind = is_integer(element) ? 'r' : 'f';
  const std::string left = left_in_registers
                               ? format("{{%{}, %{}, %{}, %{}}}", count + 2, count + 3, count + 4, count + 5)
                               : format("%{}", count + 2);
  out.open(format("static __forceinline__ void {}(Sum* sums, {} left, unsigned long long right, int adds)", name,
                  left_in_registers ? "uint4" : "unsigned long long"));
  out.line(R"(asm volatile("{{.reg .pred p; setp.ne.b32 p, %{}, 0;")", count);
  out.line(R"(    "wgmma.mma_async.sync.aligned.m64n{}{} {{%{}}}, {}, %{}, p{};}}")", columns, form,
           fmt::join(sums, ", %"), left, count + 1, options);
  out.line(R"(    : "+{}"(sums[{}]))", kind, fmt::join(sums, format(R"(]), "+{}"(sums[)", kind)));
  out.line(R"(    : "r"(adds), "l"(right), {});)",
           left_in_registers ? R"("r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w))" : R"("l"(left))");
  out.close();
}

void write_depth_blocks(SourceWriter& out, const Gemm& gemm, const TiledLeft& left, int64_t columns) {
  const Window window = left.window.value_or(Window{{1, 1}, {1, 1}, {1, 1}, {0, 0}, {1, 1}});
  write_constants(out, {{"kChannels", left.channels},
                        {"kRowBytes", left.row_bytes()},
                        {"kWindowed", left.window.has_value()},
                        {"kTaps", left.taps()},
                        {"kTapsAcross", window.kernel[1]},
                        {"kDilationX", window.dilations[1]},
                        {"kDilationY", window.dilations[0]}});
  const Dim row = Dim::symbol("_row");
  const Dim line = row / window.output[1];
  out.open("static int3 window_of(const Args& args, int _row)");
  const std::array corner = {out.integer(row % window.output[1] * window.strides[1] - window.pads[1]),
                             out.integer(line % window.output[0] * window.strides[0] - window.pads[0]),
                             out.integer(line / window.output[0])};
  out.line("return make_int3({});", fmt::join(corner, ", "));
  out.close();
  write_wgmma(out, "wgmma", {gemm.left_element, columns});
}

TensorMapSpec left_map(const Gemm& gemm, const TiledLeft& left, SlotRef slot, int64_t rows) {
  TensorMapSpec map{slot,
                    gemm.left_element,
                    {left.channels, gemm.sizes.rows, gemm.sizes.batch},
                    left.row_bytes() / left.element_bytes,
                    rows};
  if (const auto& view = left.view) {
    map.offset = view->offset;
    map.pitches = {view->strides.rbegin(), view->strides.rend()};
  }
  if (const auto& window = left.window) {
    map.sizes = {left.channels, left.image[2], left.image[1], left.image[0]};
    map.lower_corner = {-window->pads[1], -window->pads[0]};
    map.upper_corner = {left.upper_corner(1), left.upper_corner(0)};
    map.strides = {window->strides[1], window->strides[0]};
  }
  return map;
}

TensorMapSpec right_map(const Gemm& gemm, SlotRef slot, int64_t row_bytes, int64_t columns) {
  return {slot,
          gemm.element,
          {gemm.stored_depth(), gemm.padded_columns(), gemm.sizes.batch},
          row_bytes / gemm.element_bytes(),
          columns};
}

int64_t longest_run(const Gemm& gemm, int64_t tile_columns) {
  const bool is_bytes = size_of(gemm.problem.slots.back().dtype) == 1;
  return is_bytes && tile_columns % 64 == 0 && gemm.sizes.columns.divisible_by(16) ? 16 : 8;
}

}  // namespace ingot::cuda
