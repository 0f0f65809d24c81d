// GPUs, their memory and their streams, without CUDA's headers. The driver is loaded on first use.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace ingot::cuda {

/// Why GPU `device` cannot be used, or nothing if it can.
std::optional<std::string> why_unusable(int device);

/// The GPU of the CUDA context that is current on this thread, or else 0. The driver must be usable.
int current_device();

/// The compute capability, such as 90.
int architecture_of(int device);

/// Such as "NVIDIA H100 80GB HBM3".
std::string device_name(int device);

/// Device memory, freed with its last owner once the GPU is idle.
std::shared_ptr<void> allocate(int device, std::size_t bytes);

/// Page-locked host memory, which the GPU reads and writes directly.
std::shared_ptr<void> allocate_pinned(int device, std::size_t bytes);

/// Device memory from a pool, for results made on every call. It is usable, and is later freed, in the order of
/// `stream`.
std::shared_ptr<void> allocate_in_stream(int device, std::size_t bytes, void* stream);

/// A CUstream that does not wait for the default stream.
std::shared_ptr<void> create_stream(int device);

/// Queues a copy between any two of host and device memory.
void copy(int device, void* to, const void* from, std::size_t bytes, void* stream);

/// Copies to the GPU, and returns once the bytes are there.
void upload(int device, void* to, std::string_view bytes);

void fill_with_zeros(int device, void* to, std::size_t bytes, void* stream);

/// Makes `waiter` wait for what is queued on `stream` now.
void wait_for(int device, void* waiter, void* stream);

void synchronize(int device, void* stream);

/// Waits for every stream. For destructors: a failure is left for the next call to report.
void drain(int device) noexcept;

/// Queues an event, which notes when `stream` gets to it.
std::shared_ptr<void> mark_time(int device, void* stream);

/// Waits for the mark `end`.
double milliseconds_between(int device, void* start, void* end);

/// The milliseconds that the GPU spends on what `enqueue` puts on `stream`.
double time_on_stream(int device, void* stream, const std::function<void()>& enqueue);

}  // namespace ingot::cuda
