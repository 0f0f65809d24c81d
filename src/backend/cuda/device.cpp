#include "backend/cuda/device.hpp"

#include <array>
#include <map>
#include <mutex>

#include "backend/cuda/driver.hpp"

namespace ingot::cuda {
namespace {

constexpr int oldest_architecture = 75;

CUstream as_stream(void* stream) { return static_cast<CUstream>(stream); }
void* as_address(CUdeviceptr pointer) { return reinterpret_cast<void*>(pointer); }  // NOLINT(performance-no-int-to-ptr)

std::shared_ptr<CUevent_st> recorded_event(int device, void* stream, unsigned flags) {
  CUevent event = nullptr;
  check(driver().cuEventCreate(&event, flags));
  auto owner = owned(device, event, driver().cuEventDestroy);
  check(driver().cuEventRecord(event, as_stream(stream)));
  return owner;
}

/// The default pool returns its memory to the system at every synchronisation, which would make each call allocate.
CUmemoryPool result_pool(int device) {
  static std::mutex mutex;
  static std::map<int, CUmemoryPool> pools;
  const std::scoped_lock lock(mutex);
  CUmemoryPool& pool = pools[device];
  if (!pool) {
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
    check(driver().cuMemPoolCreate(&pool, &properties));
    cuuint64_t kept_bytes = cuuint64_t{256} << 20U;
    check(driver().cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept_bytes));
  }
  return pool;
}

}  // namespace

int current_device() {
  CUdevice device = 0;
  return driver().cuCtxGetDevice(&device) == CUDA_SUCCESS ? device : 0;
}

int architecture_of(int device) {
  return 10 * device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
         device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

std::optional<std::string> why_unusable(int device) {
  try {
    int count = 0;
    check(driver().cuDeviceGetCount(&count));
    require(device >= 0 && device < count, "there is no GPU number {}: this machine has {}", device, count);
    require(architecture_of(device) >= oldest_architecture, "the {} is sm_{}, and Ingot needs sm_{} or later",
            device_name(device), architecture_of(device), oldest_architecture);
    return std::nullopt;
  } catch (const Error& error) {
    return error.diagnosis().cause;
  }
}

std::string device_name(int device) {
  std::array<char, 256> name{};
  check(driver().cuDeviceGetName(name.data(), name.size(), device));
  return name.data();
}

std::shared_ptr<void> allocate(int device, std::size_t bytes) {
  const ContextScope scope(device);
  CUdeviceptr pointer = 0;
  check(driver().cuMemAlloc(&pointer, std::max<std::size_t>(bytes, 1)));
  return owned(device, as_address(pointer), [](void* address) { driver().cuMemFree(device_pointer(address)); });
}

std::shared_ptr<void> allocate_pinned(int device, std::size_t bytes) {
  const ContextScope scope(device);
  void* address = nullptr;
  check(driver().cuMemHostAlloc(&address, bytes, CU_MEMHOSTALLOC_DEVICEMAP));
  return owned(device, address, driver().cuMemFreeHost);
}

std::shared_ptr<void> allocate_in_stream(int device, std::size_t bytes, void* stream) {
  const ContextScope scope(device);
  CUdeviceptr pointer = 0;
  check(driver().cuMemAllocFromPoolAsync(&pointer, std::max<std::size_t>(bytes, 1), result_pool(device),
                                         as_stream(stream)));
  return owned(device, as_address(pointer),
               [stream](void* address) { driver().cuMemFreeAsync(device_pointer(address), as_stream(stream)); });
}

std::shared_ptr<void> create_stream(int device) {
  const ContextScope scope(device);
  CUstream stream = nullptr;
  check(driver().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  return owned(device, stream, driver().cuStreamDestroy);
}

void copy(int device, void* to, const void* from, std::size_t bytes, void* stream) {
  const ContextScope scope(device);
  if (bytes > 0) check(driver().cuMemcpyAsync(device_pointer(to), device_pointer(from), bytes, as_stream(stream)));
}

void upload(int device, void* to, std::string_view bytes) {
  copy(device, to, bytes.data(), bytes.size(), CU_STREAM_PER_THREAD);
  synchronize(device, CU_STREAM_PER_THREAD);
}

void fill_with_zeros(int device, void* to, std::size_t bytes, void* stream) {
  const ContextScope scope(device);
  if (bytes > 0) check(driver().cuMemsetD8Async(device_pointer(to), 0, bytes, as_stream(stream)));
}

void drain(int device) noexcept {
  const ContextScope scope(device);
  driver().cuCtxSynchronize();
}

void wait_for(int device, void* waiter, void* stream) {
  const ContextScope scope(device);
  check(
      driver().cuStreamWaitEvent(as_stream(waiter), recorded_event(device, stream, CU_EVENT_DISABLE_TIMING).get(), 0));
}

void synchronize(int device, void* stream) {
  const ContextScope scope(device);
  check(driver().cuStreamSynchronize(as_stream(stream)));
}

std::shared_ptr<void> mark_time(int device, void* stream) {
  const ContextScope scope(device);
  return recorded_event(device, stream, CU_EVENT_DEFAULT);
}

double milliseconds_between(int device, void* start, void* end) {
  const ContextScope scope(device);
  check(driver().cuEventSynchronize(static_cast<CUevent>(end)));
  float milliseconds = 0;
  check(driver().cuEventElapsedTime(&milliseconds, static_cast<CUevent>(start), static_cast<CUevent>(end)));
  return milliseconds;
}

double time_on_stream(int device, void* stream, const std::function<void()>& enqueue) {
  const ContextScope scope(device);
  const auto start = mark_time(device, stream);
  enqueue();
  return milliseconds_between(device, start.get(), mark_time(device, stream).get());
}

}  // namespace ingot::cuda
