#pragma once

#include <cstdint>

namespace ingot::cpu {

enum class InstructionSet : std::uint8_t { baseline, avx2, avx512 };

/// What the processor offers. It is what oneDNN finds, so ONEDNN_MAX_CPU_ISA limits the whole backend.
struct Processor {
  InstructionSet vectors;
  bool has_vnni;  ///< Sums of four products of bytes.
  bool has_bf16;  ///< Sums of two products of bfloat16 numbers.
  bool has_amx;

  /// How many 32-bit numbers a vector of generated code holds.
  int lanes() const { return vectors == InstructionSet::avx512 ? 16 : 8; }
  int registers() const { return vectors == InstructionSet::avx512 ? 32 : 16; }
  bool runs_generated_code() const { return vectors != InstructionSet::baseline; }
};

const Processor& processor();

}  // namespace ingot::cpu
