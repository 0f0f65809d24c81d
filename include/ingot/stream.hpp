#pragma once

#include "ingot/device.hpp"

namespace ingot {

/// What is queued on `later` from now on starts after what `earlier` holds now. The caller does not wait.
INGOT_API void order_streams(Device gpu, Stream earlier, Stream later);

/// Waits for what is queued on a stream of `device`. The CPU has nothing to wait for.
INGOT_API void synchronize(Device device, Stream stream);

}  // namespace ingot
