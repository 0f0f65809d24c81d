// How a profiler learns when each step ran.
#pragma once

#include <chrono>

#include "ir/dim.hpp"

namespace ingot {

/// While it lives, the calls that this thread makes tell it of their steps.
///
/// An executor that only queues its steps may tell of them later, as long as that is before its call is synchronized.
class StepRecorder {
 public:
  using Clock = std::chrono::steady_clock;

  StepRecorder();
  StepRecorder(const StepRecorder&) = delete;
  StepRecorder& operator=(const StepRecorder&) = delete;
  virtual ~StepRecorder();

  /// Null unless this thread is being profiled.
  static StepRecorder* current();

  /// `step` is the address of a Step in a program's schedule, or of an interpreted Node. The time of a loop or a branch
  /// includes that of the steps inside it.
  virtual void record(const void* step, const Bindings& sizes, Clock::time_point start, Clock::time_point end) = 0;

 private:
  StepRecorder* outer_;
};

/// Times one step that runs on the host, from now until `finish`. Without a recorder it does nothing.
class TimedStep {
 public:
  TimedStep(StepRecorder* recorder, const void* step, const Bindings& sizes)
      : recorder_(recorder), step_(step), sizes_(sizes) {
    if (recorder_) start_ = StepRecorder::Clock::now();
  }

  /// A step that throws is not recorded.
  void finish() const {
    if (recorder_) recorder_->record(step_, sizes_, start_, StepRecorder::Clock::now());
  }

 private:
  StepRecorder* recorder_;
  const void* step_;
  const Bindings& sizes_;
  StepRecorder::Clock::time_point start_;
};

}  // namespace ingot
