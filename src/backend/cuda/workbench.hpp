#pragma once

#include "backend/cuda/launch.hpp"

namespace ingot::cuda {

/// A step or a group at one size, with its own weights and made-up inputs, on which tactics are checked and timed.
class Workbench {
 public:
  Workbench(int device, std::span<const Problem> steps, const Bindings& profile);

  /// Milliseconds for one run among others, or nothing if the results depart from those of the first tactics tried.
  std::optional<double> measure(const Tactics& tactics, KernelLibrary& library);

 private:
  struct Result {
    DType dtype;
    void* address;
    size_t bytes;
    std::optional<std::vector<double>> expected = {};
  };

  std::shared_ptr<void> uploaded(const Tensor& tensor) const;
  std::shared_ptr<void> filled(DType dtype, size_t bytes) const;
  std::shared_ptr<void> extra_buffer(size_t step, const Extra& extra);
  bool is_as_expected(Result& result) const;

  int device_;
  std::span<const Problem> steps_;
  const Bindings& profile_;
  std::shared_ptr<void> stream_;
  FaultLog faults_;
  std::map<size_t, std::shared_ptr<void>> buffers_;
  std::map<std::string, std::shared_ptr<void>> packed_;
  std::vector<Result> results_;
};

}  // namespace ingot::cuda
