#include "backend/cpu/products/window_microkernel.hpp"

#include <array>
#include <map>

#include "backend/cpu/jit/assembler.hpp"

namespace ingot::cpu {
namespace {

using Fold = WindowShape::Fold;

/// Loads each input of a line once, and folds it into every output of the tile that it belongs to.
class WindowAssembler : public Assembler {
 public:
  explicit WindowAssembler(const WindowShape& shape)
      : shape_(shape), vectors_((shape.channels + lanes - 1) / lanes), is_integer_(is_integer(shape.input)) {}

  Code write() {
    for (const Xbyak::Reg64& reg :
         {tiles_left_, blocks_left_, block_input_, block_weights_, block_sums_, part_.count}) {
      preserve(reg);
    }
    if (shape_.channels % lanes != 0) {
      mov(part_.count, shape_.channels % lanes);
      prepare(part_, spare_);
    }
    mov(block_input_, field(offsetof(WindowRun, input)));
    mov(block_weights_, field(offsetof(WindowRun, weights)));
    mov(block_sums_, field(offsetof(WindowRun, sums)));
    mov(blocks_left_, field(offsetof(WindowRun, blocks)));
    Xbyak::Label next_block = L();
    all_tiles();
    add(block_input_, shape_.channels * size_of(shape_.input));
    add(block_weights_, field(offsetof(WindowRun, block_weights_bytes)));
    add(block_sums_, vectors_ * vector_bytes);
    dec(blocks_left_);
    jnz(next_block);
    return finish();
  }

 private:
  Xbyak::Address field(size_t offset) const { return qword[rdi + offset]; }
  Vector total(int pixel, int v) const { return vector(pixel * vectors_ + v); }
  Vector weight(int tap, int v) const { return total(shape_.pixels + tap, v); }
  Vector last_register(int back) const { return vector(processor().registers() - 1 - back); }
  Vector element() const { return last_register(0); }
  Vector spare() const { return last_register(1); }
  bool holds_weights() const { return (shape_.pixels + shape_.kernel) * vectors_ + 3 <= processor().registers(); }
  Xbyak::Address weight_in_memory(int tap, int v) const { return ptr[weights_ + (tap * vectors_ + v) * vector_bytes]; }

  void all_tiles() {
    mov(tile_input_, block_input_);
    mov(sums_, block_sums_);
    mov(first_, field(offsetof(WindowRun, first)));
    mov(tiles_left_, field(offsetof(WindowRun, tiles)));
    Xbyak::Label next_tile = L();
    one_tile();
    add(first_, shape_.pixels * shape_.stride);
    add(tile_input_, shape_.pixels * shape_.stride * shape_.pixel_bytes);
    add(sums_, shape_.pixels * shape_.sums_step);
    dec(tiles_left_);
    jnz(next_tile);
  }

  void one_tile() {
    vbroadcastss(vector(0), ptr[rdi + offsetof(WindowRun, initial)]);
    for (int i = 1; i < shape_.pixels * vectors_; ++i) vmovaps(vector(i), vector(0));
    Xbyak::Label done;
    mov(line_, field(offsetof(WindowRun, lines)));
    cmp(line_, field(offsetof(WindowRun, lines_end)));
    je(done);
    Xbyak::Label next_line = L();
    one_line();
    add(line_, sizeof(WindowLine));
    cmp(line_, field(offsetof(WindowRun, lines_end)));
    jne(next_line);
    L(done);
    for (int pixel = 0; pixel < shape_.pixels; ++pixel) {
      for (int v = 0; v < vectors_; ++v)
        vmovups(ptr[sums_ + pixel * shape_.sums_step + v * vector_bytes], total(pixel, v));
    }
  }

  void one_line() {
    mov(input_, ptr[line_ + offsetof(WindowLine, input_offset)]);
    add(input_, tile_input_);
    mov(weights_, ptr[line_ + offsetof(WindowLine, weights_offset)]);
    add(weights_, block_weights_);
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
    const bool is_partial = (v + 1) * lanes > shape_.channels;
    const Place place = input_ + position * shape_.pixel_bytes + v * lanes * size_of(shape_.input);
    load(element(), place, shape_.input, is_partial ? &part_ : nullptr);
    if (shape_.input == DType::bf16) vpslld(element(), element(), 16);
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
  int vectors_;
  bool is_integer_;
  const Xbyak::Reg64 spare_ = rax;
  const Xbyak::Reg64 line_ = rcx;
  const Xbyak::Reg64 input_ = rdx;
  const Xbyak::Reg64 weights_ = rsi;
  const Xbyak::Reg64 first_ = r8;
  const Xbyak::Reg64 tile_input_ = r9;
  const Xbyak::Reg64 sums_ = r10;
  const Xbyak::Reg64 tiles_left_ = r11;
  const Xbyak::Reg64 blocks_left_ = rbx;
  const Xbyak::Reg64 block_input_ = rbp;
  const Xbyak::Reg64 block_weights_ = r12;
  const Xbyak::Reg64 block_sums_ = r13;
  const Part part_{r14, last_register(2)};
};

}  // namespace

Code window_microkernel(const WindowShape& shape) {
  const std::array numbers = {static_cast<int>(shape.fold),
                              static_cast<int>(shape.input),
                              shape.kernel,
                              shape.stride,
                              shape.dilation,
                              shape.pixel_bytes,
                              shape.pixels,
                              shape.channels,
                              shape.sums_step};
  return Code::shared(format("window {}", numbers), [&] { return WindowAssembler(shape).write(); });
}

}  // namespace ingot::cpu
