#include "inspect/step_log.hpp"

namespace ingot::inspection {
namespace {

constexpr size_t most_traced_calls = 10;
constexpr size_t most_spans = 100'000;

}  // namespace

StepLog::StepLog(const Anatomy& anatomy)
    : anatomy_(anatomy), totals_(anatomy.steps.size()), last_runs_(anatomy.steps.size()), spans_left_(most_spans) {
  // Written once here, so that no call pays for its pages.
  spans_.resize(most_spans);
}

void StepLog::record(const void* step, const Bindings& sizes, Clock::time_point start, Clock::time_point end) {
  const size_t number = anatomy_.numbers.at(step);
  const StepSpan span{number, since_origin(start), since_origin(end)};
  own_ms_[number] += span.end_ms - span.start_ms;
  ++totals_[number].runs;
  if (anatomy_.kernels[number]) count_run(number, sizes);
  if (spans_.size() < spans_left_) {
    spans_.push_back(span);
  } else {
    lost_spans_ = true;
  }
  const std::optional<size_t> parent = anatomy_.steps[number].parent;
  const double now_ms = since_origin(Clock::now());
  own_ms_[parent.value_or(totals_.size())] -= now_ms - span.start_ms;
  recording_ms_ += now_ms - span.end_ms;
}

void StepLog::count_run(size_t step, const Bindings& sizes) {
  LastRun& last = last_runs_[step];
  if (last.sizes != sizes) {
    const KernelStep& kernel = *anatomy_.kernels[step];
    last = {sizes, kernel.count(sizes)};
    if (double& largest = largest_bytes_[kernel.program]; last.counts.bytes >= largest) {
      largest = last.counts.bytes;
      largest_sizes_[kernel.program] = sizes;
    }
  }
  Counts& total = totals_[step].counts;
  total = {total.products + last.counts.products, total.others + last.counts.others, total.bytes + last.counts.bytes,
           total.weight_bytes + last.counts.weight_bytes};
}

double StepLog::time_call(const std::function<void()>& call) {
  own_ms_.assign(totals_.size() + 1, 0);
  spans_.clear();
  lost_spans_ = false;
  recording_ms_ = 0;
  const Clock::time_point start = Clock::now();
  if (outside_ms_.empty()) origin_ = start;
  call();
  const double end_ms = since_origin(Clock::now());
  const double start_ms = since_origin(start);

  for (size_t i = 0; i < totals_.size(); ++i) totals_[i].call_ms.push_back(std::max(own_ms_[i], 0.0));
  outside_ms_.push_back(std::max(end_ms - start_ms + own_ms_.back(), 0.0));
  if (spans_left_ > 0 && (trace_.empty() || !lost_spans_)) trace_.push_back({start_ms, end_ms, spans_, !lost_spans_});
  spans_left_ = trace_.size() < most_traced_calls ? spans_left_ - spans_.size() : 0;
  return end_ms - start_ms - recording_ms_;
}

double StepLog::since_origin(Clock::time_point time) const {
  return std::chrono::duration<double, std::milli>(time - origin_).count();
}

}  // namespace ingot::inspection
