#include "backend/common/step_recorder.hpp"

#include <utility>

namespace ingot {
namespace {

thread_local StepRecorder* innermost = nullptr;

}  // namespace

StepRecorder::StepRecorder() : outer_(std::exchange(innermost, this)) {}

StepRecorder::~StepRecorder() { innermost = outer_; }

StepRecorder* StepRecorder::current() { return innermost; }

}  // namespace ingot
