#include "ingot/profile.hpp"

#include <algorithm>
#include <numeric>

#include "backend/cpu/limits.hpp"
#include "backend/cpu/threads.hpp"
#include "ingot/deadline.hpp"
#include "inspect/step_log.hpp"
#include "ir/evaluate.hpp"
#include "runtime/arguments.hpp"
#include "runtime/other_ranks.hpp"
#include "runtime/repeated_call.hpp"

namespace ingot {
namespace inspection {
namespace {

constexpr size_t most_calls = 1000;
constexpr std::chrono::milliseconds warm_up(50);

double median_of(std::vector<double> samples) {
  std::ranges::sort(samples);
  return std::midpoint(samples[(samples.size() - 1) / 2], samples[samples.size() / 2]);
}

std::optional<HardwareLimits> measure_limits(const CompiledModel& compiled) {
  const int threads = compiled.threads() > 0 ? compiled.threads() : cpu::usable_cores();
  HardwareLimits limits{threads, cpu::measure_peaks(threads), cpu::measure_bandwidths(threads)};
  return limits.operations.empty() ? std::nullopt : std::optional(std::move(limits));
}

/// That of the next smaller size that was measured, so that it errs on the fast side.
double bandwidth_for(const HardwareLimits& limits, double bytes) {
  const auto larger = limits.bandwidths.upper_bound(static_cast<size_t>(bytes));
  return (larger == limits.bandwidths.begin() ? larger : std::prev(larger))->second;
}

/// A step's own tensors may lie in any cache that holds them. Its weights were last read one pass through its part ago,
/// so they come from a cache only if that holds all of the part's weights, `part_weight_bytes`.
void set_limit(StepTime& time, const StepDetail& step, const StepLog::Totals& totals, double part_weight_bytes,
               double calls, const HardwareLimits& limits) {
  const Counts& all = totals.counts;
  const std::optional<double> peak = cpu::product_peak(limits.operations, step.precision, step.tactic);
  if (!peak || totals.runs == 0) return;
  const double computing = std::max(all.products / *peak, all.others / limits.operations.at("fp32"));
  const double moving = std::max(all.bytes / bandwidth_for(limits, all.bytes / totals.runs),
                                 all.weight_bytes / bandwidth_for(limits, part_weight_bytes));
  time.limit_ms = 1e3 * std::max(computing, moving) / calls;
  time.is_memory_bound = moving > computing;
}

/// What one pass through each part reads of its constants. The turns of an unrolled loop share theirs.
std::unordered_map<const KernelProgram*, double> weights_read(const Anatomy& anatomy, const StepLog& log) {
  std::unordered_map<const KernelProgram*, double> bytes;
  for (const Part& part : anatomy.parts) {
    const Schedule& schedule = part.program->kernel_schedule();
    std::set<std::vector<const void*>> seen;
    for (size_t i = 0; i < schedule.steps.size(); ++i) {
      std::vector<const void*> constants;
      for (const BufferId id : schedule.steps[i].inputs) {
        if (schedule.buffers[id].kind == Buffer::Kind::constant)
          constants.push_back(schedule.buffers[id].constant.data());
      }
      const StepLog::Totals& totals = log.totals()[part.first_step + i];
      if (seen.insert(constants).second) bytes[part.program] += totals.counts.weight_bytes / std::max(totals.runs, 1.0);
    }
  }
  return bytes;
}

void add_times(const Anatomy& anatomy, const StepLog& log, Profile& found) {
  const auto calls = static_cast<double>(found.calls);
  auto part_weights = weights_read(anatomy, log);
  for (size_t i = 0; i < anatomy.steps.size(); ++i) {
    const StepLog::Totals& totals = log.totals()[i];
    const Work all = totals.counts.work();
    StepTime& time =
        found.times.emplace_back(StepTime{.runs = totals.runs / calls,
                                          .median_ms = median_of(totals.call_ms),
                                          .mean_ms = std::reduce(totals.call_ms.begin(), totals.call_ms.end()) / calls,
                                          .work = {all.operations / calls, all.bytes / calls}});
    if (found.limits && anatomy.kernels[i])
      set_limit(time, found.inspection.steps[i], totals, part_weights[anatomy.kernels[i]->program], calls,
                *found.limits);
  }
}

Bindings sizes_of_call(const CompiledModel& compiled, const Arrays& inputs) {
  std::vector<Sizes> shapes;
  for (const Array& input : conform_inputs(compiled.inputs, inputs)) shapes.push_back(input.shape());
  return bind_shapes(compiled.recipe.model, shapes);
}

}  // namespace
}  // namespace inspection

void require_profilable(const Engine& engine) {
  if (!engine.device().is_gpu()) return;
  throw Error({.where = format("device '{}'", engine.device().name()),
               .cause = "the steps of an engine cannot be timed on a GPU yet",
               .fix = "time whole calls with `ingot bench`, or profile it on the CPU with --device cpu"});
}

Profile profile(const Engine& engine, const Arrays& given, const ProfileOptions& options) {
  using namespace inspection;
  require_profilable(engine);
  if (!(options.duration_ms >= 0)) {
    throw Error({.cause = format("a profile cannot take {} ms", options.duration_ms), .fix = "pass a positive time"});
  }
  const Arrays inputs = host_inputs(engine, given);
  const CompiledModel& compiled = compiled_for(engine, shapes_of(inputs));
  const Anatomy anatomy(compiled);
  RepeatedCall repeated(engine, inputs);
  const auto call = [&] {
    repeated();
    repeated.context().synchronize();
  };
  std::optional<HardwareLimits> limits = options.measures_limits ? measure_limits(compiled) : std::nullopt;
  for (const auto start = StepLog::Clock::now(); StepLog::Clock::now() - start < warm_up;) call();

  StepLog log(anatomy);
  std::vector<double> call_ms;
  for (double elapsed = 0; call_ms.size() < std::max<size_t>(options.calls, 1) ||
                           (elapsed < options.duration_ms && call_ms.size() < most_calls);) {
    Deadline::check();
    elapsed += call_ms.emplace_back(log.time_call(call));
  }
  Profile found{
      .inspection = at_sizes(engine, anatomy, shapes_of(inputs), sizes_of_call(compiled, inputs), log.largest_sizes()),
      .calls = call_ms.size(),
      .median_ms = median_of(call_ms),
      .outside_ms = median_of(log.outside_ms()),
      .limits = std::move(limits),
      .trace = log.trace()};
  add_times(anatomy, log, found);
  return found;
}

}  // namespace ingot
