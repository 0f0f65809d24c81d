#pragma once

#include <functional>
#include <span>

#include "backend/common/schedule.hpp"
#include "backend/common/step_errors.hpp"
#include "ingot/precision.hpp"

namespace ingot::cpu {

/// A filter's planes are four times its size, so only small ones are kept between calls.
enum class WinogradUse : std::uint8_t { none, passing_planes, kept_planes };

/// How a step's tensors are stored, and how it multiplies.
struct StepFormat {
  std::vector<DType> inputs;
  DType output;
  bool reports_overflow = false;     ///< The output is float16 only to save memory, so it must not become infinite.
  Precision math = Precision::fp32;  ///< What the operands of a product are rounded to.
  WinogradUse winograd = WinogradUse::none;
};

/// The memory of one step in one call.
struct Operands {
  std::span<const void* const> inputs;
  void* output;
  std::byte* scratch;
};

/// A step prepared for known sizes. It belongs to one executor.
struct Launch {
  std::string tactic;
  size_t scratch_bytes = 0;
  std::function<void(const Operands&)> run;
};

/// Prepares a step for any sizes, on any thread. It owns what its launches share, and outlives them.
using Kernel = std::function<Launch(const Bindings&)>;

constexpr int64_t divided_up(int64_t total, int64_t part) { return (total + part - 1) / part; }
constexpr int64_t rounded_up(int64_t total, int64_t unit) { return divided_up(total, unit) * unit; }

/// The size of at most `limit` or one `unit` that cuts `total` most evenly into multiples of `unit`.
constexpr int64_t even_share(int64_t total, int64_t limit, int64_t unit) {
  return rounded_up(divided_up(total, divided_up(total, std::max(limit / unit * unit, unit))), unit);
}

constexpr size_t cache_line = 64;

constexpr size_t whole_cache_lines(size_t bytes) { return (bytes + cache_line - 1) / cache_line * cache_line; }

}  // namespace ingot::cpu
