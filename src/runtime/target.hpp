#pragma once

#include "ingot/device.hpp"

namespace ingot {

/// The CPU or a GPU that works. An automatic request gets the first GPU if it can, and a request for a GPU never
/// falls back.
Device usable_device(Device requested);

/// Why `gpu` cannot be used, or "" if it can.
std::string gpu_obstacle(Device gpu);

/// "the CPU", or the name of a usable GPU, such as "NVIDIA H100 80GB HBM3".
std::string hardware_name(Device device);

}  // namespace ingot
