// Gathers what the executors tell of their steps, in memory that does not grow with the turns of a loop.
#pragma once

#include "backend/common/step_recorder.hpp"
#include "ingot/profile.hpp"
#include "inspect/anatomy.hpp"

namespace ingot::inspection {

class StepLog final : public StepRecorder {
 public:
  /// What one step did in all the calls.
  struct Totals {
    std::vector<double> call_ms;  ///< For each call, without the steps inside it.
    double runs = 0;
    Counts counts;
  };

  explicit StepLog(const Anatomy& anatomy);

  void record(const void* step, const Bindings& sizes, Clock::time_point start, Clock::time_point end) override;
  /// Makes one call, and returns its milliseconds. No time includes that of the recording itself.
  double time_call(const std::function<void()>& call);

  const std::vector<Totals>& totals() const { return totals_; }
  const std::vector<double>& outside_ms() const { return outside_ms_; }
  const std::vector<TracedCall>& trace() const { return trace_; }
  /// For each part that ran, the sizes of its busiest step.
  const SeenSizes& largest_sizes() const { return largest_sizes_; }

 private:
  /// Counting takes longer than a small step, so it is done only when a step's sizes change.
  struct LastRun {
    std::optional<Bindings> sizes;
    Counts counts;
  };

  void count_run(size_t step, const Bindings& sizes);
  double since_origin(Clock::time_point time) const;

  const Anatomy& anatomy_;
  std::vector<Totals> totals_;
  std::vector<LastRun> last_runs_;
  std::vector<double> outside_ms_;
  std::vector<TracedCall> trace_;
  SeenSizes largest_sizes_;
  std::unordered_map<const KernelProgram*, double> largest_bytes_;
  Clock::time_point origin_;

  // Of the call in hand.
  std::vector<double> own_ms_;  ///< For each step, and last for the call itself.
  double recording_ms_ = 0;
  std::vector<StepSpan> spans_;
  size_t spans_left_;
  bool lost_spans_ = false;
};

}  // namespace ingot::inspection
