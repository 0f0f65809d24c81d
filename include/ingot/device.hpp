#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ingot/export.hpp"

namespace ingot {

/// Where an engine runs, or where an array lies.
struct INGOT_API Device {
  enum class Kind : std::uint8_t { automatic, cpu, cuda };
  Kind kind = Kind::automatic;
  int index = 0;  ///< The GPU's number.

  static constexpr Device cpu() { return {Kind::cpu}; }
  static constexpr Device cuda(int index = 0) { return {Kind::cuda, index}; }
  /// From "auto", "cpu", "cuda" or "cuda:N".
  static Device named(std::string_view name);

  /// Where a caller's own buffers are likely to be: the GPU of this thread's CUDA context, or else the first GPU, or
  /// else the CPU.
  static Device current();

  std::string name() const;
  bool is_gpu() const { return kind == Kind::cuda; }
  bool operator==(const Device&) const = default;
};

/// A CUstream or a cudaStream_t. Null is CUDA's default stream.
using Stream = void*;

}  // namespace ingot
