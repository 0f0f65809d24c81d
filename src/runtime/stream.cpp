#include "ingot/stream.hpp"

#include "backend/cuda/device.hpp"

namespace ingot {

void order_streams(Device gpu, Stream earlier, Stream later) {
  if (gpu.is_gpu()) cuda::wait_for(gpu.index, later, earlier);
}

void synchronize(Device device, Stream stream) {
  if (device.is_gpu()) cuda::synchronize(device.index, stream);
}

}  // namespace ingot
