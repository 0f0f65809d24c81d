#pragma once

#include <memory>
#include <optional>

namespace ingot::cuda {

/// As `Status` in common.cuh.
struct KernelStatus {
  void* first_fault;
  void* host_mirror;
  int step;
  std::int16_t walks_backwards = 0;
  std::int16_t runs_beside = 0;
};

struct Fault {
  enum class Kind : std::uint8_t { bad_index = 1, overflow = 2 };
  Kind kind;
  std::size_t step;
};

/// Where kernels leave the first fault that they meet.
class FaultLog {
 public:
  explicit FaultLog(int device);

  KernelStatus status_for(std::size_t step) const { return {on_device_.get(), mirror_.get(), static_cast<int>(step)}; }
  /// Reads and clears it. The kernels must have finished.
  std::optional<Fault> take();

 private:
  void clear();

  int device_;
  std::shared_ptr<void> on_device_;
  std::shared_ptr<int> mirror_;
};

}  // namespace ingot::cuda
