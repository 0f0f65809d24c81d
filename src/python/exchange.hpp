// DLPack's C exchange API, through which PyTorch hands over a tensor and its stream without running Python code.
#pragma once

#include <nanobind/nanobind.h>

#include <optional>

#include "ingot/array.hpp"

namespace ingot::python {

namespace nb = nanobind;

enum class Access : std::uint8_t { read, write };

/// Takes the tensors of one call, and makes the call's stream wait for the streams that write them.
class Exchange {
 public:
  explicit Exchange(Stream consumer) : consumer_(consumer) {}

  /// A view that keeps the tensor alive. Nothing if its type lacks the API, or if it cannot be used as it is.
  std::optional<Array> take(nb::handle tensor, Access access);

 private:
  Stream consumer_;
  std::optional<std::pair<Device, Stream>> last_awaited_;
};

}  // namespace ingot::python
