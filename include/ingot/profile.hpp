// Where the time of a call goes. docs/inspecting.md explains it.
#pragma once

#include "ingot/inspection.hpp"

namespace ingot {

struct ProfileOptions {
  double duration_ms = 1000;    ///< At least this long, unless 1,000 calls take less,
  std::size_t calls = 5;        ///< and at least this many calls.
  bool measures_limits = true;  ///< It takes about half a second.
};

/// The most that the engine's threads were seen to do, just before the profile was taken.
struct HardwareLimits {
  int threads = 0;
  /// Operations in a second, for "fp32", "fp64", "int8", and "bf16" if the processor has it.
  std::map<std::string, double> operations = {};
  /// Bytes in a second, by the size of the memory that is passed over again and again.
  std::map<std::size_t, double> bandwidths = {};
};

/// All are for one call, in which a step inside a loop may run many times, and one inside a branch never.
struct StepTime {
  double runs = 0;
  double median_ms = 0;  ///< That of a loop or a branch leaves out the steps inside it.
  double mean_ms = 0;
  Work work = {};
  /// The least time that the hardware allows. Nothing if the step is interpreted, or if that is unknown.
  std::optional<double> limit_ms = {};
  bool is_memory_bound = false;  ///< Its bytes set that limit, and not its operations.
};

/// One run of a step, in milliseconds since the first measured call began.
struct StepSpan {
  std::size_t step = 0;
  double start_ms = 0;
  double end_ms = 0;
};

struct TracedCall {
  double start_ms = 0;
  double end_ms = 0;
  std::vector<StepSpan> spans = {};
  bool is_whole = true;  ///< Otherwise it had too many spans, and the last are missing.
};

struct INGOT_API Profile {
  Inspection inspection;             ///< With the largest sizes that were seen, where the data decides them.
  std::vector<StepTime> times = {};  ///< One for each of its steps.
  std::size_t calls = 0;
  double median_ms = 0;   ///< Of a whole call.
  double outside_ms = 0;  ///< The median of what a call spends outside all steps.
  std::optional<HardwareLimits> limits = {};
  std::vector<TracedCall> trace = {};  ///< The first calls.

  /// As `ingot bench --profile` prints it, with the slowest step first.
  std::string text() const;
  std::string json() const;
};

/// Throws unless the engine's steps can be timed, which so far they can only on the CPU.
INGOT_API void require_profilable(const Engine& engine);

/// Warms up, then times every step, in a context of its own.
INGOT_API Profile profile(const Engine& engine, const Arrays& inputs, const ProfileOptions& options = {});

/// The traces in the JSON format of trace events, which Perfetto opens. Each profile is a process there.
INGOT_API std::string trace_events(std::span<const Profile> profiles);

}  // namespace ingot
