#include "backend/cpu/products/window_microkernel.hpp"

#include <array>
#include <map>

#include "backend/cpu/jit/formula_assembler.hpp"

namespace ingot::cpu {
namespace {

using Fold = WindowShape::Fold;

/// Loads each input of a line once, and folds it into every output of the tile that it belongs to.
class WindowAssembler : public FormulaAssembler {
 public:
  WindowAssembler(const WindowShape& shape, const Formula& epilogue)
      : FormulaAssembler(epilogue, shape.pixels * shape.block / processor().lanes()),
        shape_(shape),
        element_bytes_(static_cast<int>(size_of(shape.input))),
        is_integer_(is_integer(shape.input)) {
    pointers = {line_, input_, r10, r13, r15, rbp};
  }

  bool has_room() const { return most_vectors() > 0 && stream_count() - 1 <= pointers.size(); }

  Code write() {
    for (const Xbyak::Reg64& reg : {channel_, block_weights_, part_.count}) preserve(reg);
    begin();
    mov(part_.count, shape_.channels % lanes);
    prepare(part_, spare_);
    mov(tile_input_, field(offsetof(WindowRun, input)));
    mov(first_, field(offsetof(WindowRun, first)));
    mov(pixels_left_, field(offsetof(WindowRun, pixels)));
    Xbyak::Label next_tile = L();
    all_blocks();
    add(first_, shape_.pixels * shape_.stride);
    add(tile_input_, shape_.pixels * shape_.stride * shape_.channels * element_bytes_);
    for (size_t i = 0; i < stream_count(); ++i) {
      imul(spare_, ptr[streams() + i * sizeof(Rows) + offsetof(Rows, step)], shape_.pixels);
      add(ptr[streams() + i * sizeof(Rows)], spare_);
    }
    sub(pixels_left_, shape_.pixels);
    jg(next_tile);
    return end();
  }

 private:
  Xbyak::Address field(size_t offset) const { return qword[rdi + offset]; }
  Place streams() const { return rdi + offsetof(WindowRun, streams); }
  Vector total(int pixel, int v) const { return vector(pixel * vectors_ + v); }
  Vector weight(int tap, int v) const { return total(shape_.pixels + tap, v); }
  Vector element() const { return vector(first_reserved() - 1); }
  Vector source_lanes() const { return vector(first_reserved() - 2); }
  bool holds_weights() const {
    return (shape_.pixels + shape_.kernel) * vectors_ + (shape_.group > 1 ? 1 : 0) < first_reserved();
  }
  Xbyak::Address weight_in_memory(int tap, int v) const {
    return ptr[weights_ + 4 * tap * shape_.block + v * vector_bytes];
  }

  void all_blocks() {
    const int rest = shape_.channels % shape_.block;
    xor_(channel_, channel_);
    mov(block_weights_, field(offsetof(WindowRun, weights)));
    if (shape_.channels >= shape_.block) {
      Xbyak::Label next_block = L();
      one_tile(shape_.block);
      add(block_weights_, 4 * shape_.taps * shape_.block);
      add(channel_, shape_.block);
      cmp(channel_, shape_.channels - rest);
      jb(next_block);
    }
    if (rest > 0) one_tile(rest);
  }

  void one_tile(int channels) {
    vectors_ = (channels + lanes - 1) / lanes;
    last_part_ = channels % lanes != 0 ? &part_ : nullptr;
    vbroadcastss(vector(0), ptr[rdi + offsetof(WindowRun, initial)]);
    for (int i = 1; i < shape_.pixels * vectors_; ++i) vmovaps(vector(i), vector(0));
    Xbyak::Label summed;
    mov(line_, field(offsetof(WindowRun, lines)));
    cmp(line_, field(offsetof(WindowRun, lines_end)));
    je(summed);
    Xbyak::Label next_line = L();
    one_line();
    add(line_, sizeof(WindowLine));
    cmp(line_, field(offsetof(WindowRun, lines_end)));
    jne(next_line);
    L(summed);
    finish_tile();
  }

  void finish_tile() {
    Xbyak::Label done;
    mov(rsi, field(offsetof(WindowRun, constants)));
    mov(column, channel_);
    load_pointers(streams());
    for (int pixel = 0; pixel < shape_.pixels; ++pixel) {
      finish_row(pixel * vectors_, vectors_, last_part_);
      if (pixel + 1 == shape_.pixels) break;
      cmp(pixels_left_, pixel + 1);
      je(done);
      advance_pointers(streams());
    }
    L(done);
  }

  void one_line() {
    lea(input_, ptr[tile_input_ + channel_ * element_bytes_]);
    add(input_, ptr[line_ + offsetof(WindowLine, input_offset)]);
    mov(weights_, ptr[line_ + offsetof(WindowLine, weights_offset)]);
    add(weights_, block_weights_);
    if (shape_.group > 1) vmovups(source_lanes(), weight_in_memory(shape_.kernel, 0));
    std::map<int, std::vector<std::pair<int, int>>> uses;  // The pixels and taps that read each position.
    for (int tap = 0; tap < shape_.kernel; ++tap) {
      for (int pixel = 0; pixel < shape_.pixels; ++pixel) {
        uses[pixel * shape_.stride + tap * shape_.dilation].emplace_back(pixel, tap);
      }
      if (shape_.fold != Fold::weighted_sum || !holds_weights()) continue;
      for (int v = 0; v < vectors_; ++v) vmovups(weight(tap, v), weight_in_memory(tap, v));
    }
    for (const auto& [position, readers] : uses) {
      Xbyak::Label outside;
      lea(spare_, ptr[first_ + position]);
      cmp(spare_, field(offsetof(WindowRun, width)));
      jae(outside);
      for (int v = 0; v < vectors_; ++v) {
        load_element(position, v);
        for (const auto& [pixel, tap] : readers) fold(total(pixel, v), tap, v);
      }
      L(outside);
    }
  }

  void load_element(int position, int v) {
    const Place place = input_ + (position * shape_.channels + v * lanes) * element_bytes_;
    load(element(), place, shape_.input, v + 1 == vectors_ ? last_part_ : nullptr);
    if (shape_.input == DType::bf16) vpslld(element(), element(), 16);
    if (shape_.group > 1) vpermps(element(), source_lanes(), element());
  }

  void fold(const Vector& sum, int tap, int v) {
    if (shape_.fold == Fold::sum) return is_integer_ ? vpaddd(sum, sum, element()) : vaddps(sum, sum, element());
    if (shape_.fold == Fold::max)
      return is_integer_ ? vpmaxsd(sum, sum, element()) : keep_larger_or_nan(sum, element(), spare());
    holds_weights() ? multiply(sum, weight(tap, v)) : multiply(sum, weight_in_memory(tap, v));
  }

  /// An integer weight is 16 bits and then zeros, so of the two products in a lane one is zero.
  void multiply(const Vector& sum, const Xbyak::Operand& factor) {
    if (!is_integer_) return vfmadd231ps(sum, element(), factor);
    if (processor().has_vnni) return vpdpwssd(sum, element(), factor, wide ? Xbyak::EvexEncoding : Xbyak::VexEncoding);
    vpmaddwd(spare(), element(), factor);
    vpaddd(sum, sum, spare());
  }

  WindowShape shape_;
  int element_bytes_;
  bool is_integer_;
  // Of the tile in hand.
  int vectors_ = 0;
  const Part* last_part_ = nullptr;

  const Xbyak::Reg64 spare_ = rax;
  const Xbyak::Reg64 line_ = rcx;
  const Xbyak::Reg64 input_ = rdx;
  const Xbyak::Reg64 weights_ = rsi;
  const Xbyak::Reg64 first_ = r8;
  const Xbyak::Reg64 tile_input_ = r9;
  const Xbyak::Reg64 pixels_left_ = r11;
  const Xbyak::Reg64 channel_ = rbx;
  const Xbyak::Reg64 block_weights_ = r12;
  const Part part_{r14, mask()};
};

}  // namespace

bool has_room_for(const Formula& epilogue, const WindowShape& shape) {
  return WindowAssembler(shape, epilogue).has_room();
}

Code window_microkernel(const WindowShape& shape, const Formula& epilogue) {
  const std::array numbers = {static_cast<int>(shape.fold),
                              static_cast<int>(shape.input),
                              shape.kernel,
                              shape.stride,
                              shape.dilation,
                              shape.channels,
                              shape.group,
                              shape.taps,
                              shape.pixels,
                              shape.block};
  return Code::shared(format("window {} {}", numbers, epilogue.description()),
                      [&] { return WindowAssembler(shape, epilogue).write(); });
}

}  // namespace ingot::cpu
