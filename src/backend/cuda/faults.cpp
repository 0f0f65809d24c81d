#include "backend/cuda/faults.hpp"

#include "backend/cuda/device.hpp"

namespace ingot::cuda {

FaultLog::FaultLog(int device)
    : device_(device),
      on_device_(allocate(device, sizeof(int))),
      mirror_(std::static_pointer_cast<int>(allocate_pinned(device, sizeof(int)))) {
  clear();
}

void FaultLog::clear() {
  *mirror_ = 0;
  upload(device_, on_device_.get(), {reinterpret_cast<const char*>(mirror_.get()), sizeof(int)});
}

std::optional<Fault> FaultLog::take() {
  const int code = *mirror_;
  if (code == 0) return std::nullopt;
  clear();
  return Fault{static_cast<Fault::Kind>(code % 4), static_cast<std::size_t>(code / 4)};
}

}  // namespace ingot::cuda
