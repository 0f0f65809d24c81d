// The CUDA driver, loaded on first use so that the same library runs where there is none.
#pragma once

#include <cuda.h>

#include <memory>
#include <source_location>

#include "backend/cuda/shared_library.hpp"

namespace ingot::cuda {

struct Driver {
  void* library;
  INGOT_IMPORT(cuInit);
  INGOT_IMPORT(cuGetErrorString);
  INGOT_IMPORT(cuDriverGetVersion);
  INGOT_IMPORT(cuDeviceGetCount);
  INGOT_IMPORT(cuDeviceGetName);
  INGOT_IMPORT(cuDeviceGetAttribute);
  INGOT_IMPORT(cuDevicePrimaryCtxRetain);
  INGOT_IMPORT(cuCtxPushCurrent);
  INGOT_IMPORT(cuCtxPopCurrent);
  INGOT_IMPORT(cuCtxGetDevice);
  INGOT_IMPORT(cuCtxSynchronize);
  INGOT_IMPORT(cuMemAlloc);
  INGOT_IMPORT(cuMemFree);
  INGOT_IMPORT(cuMemHostAlloc);
  INGOT_IMPORT(cuMemFreeHost);
  INGOT_IMPORT(cuMemPoolCreate);
  INGOT_IMPORT(cuMemPoolSetAttribute);
  INGOT_IMPORT(cuMemAllocFromPoolAsync);
  INGOT_IMPORT(cuMemFreeAsync);
  INGOT_IMPORT(cuMemcpyAsync);
  INGOT_IMPORT(cuMemsetD8Async);
  INGOT_IMPORT(cuStreamCreate);
  INGOT_IMPORT(cuStreamDestroy);
  INGOT_IMPORT(cuStreamSynchronize);
  INGOT_IMPORT(cuStreamWaitEvent);
  INGOT_IMPORT(cuStreamIsCapturing);
  INGOT_IMPORT(cuEventCreate);
  INGOT_IMPORT(cuEventDestroy);
  INGOT_IMPORT(cuEventRecord);
  INGOT_IMPORT(cuEventSynchronize);
  INGOT_IMPORT(cuEventElapsedTime);
  INGOT_IMPORT(cuModuleLoadData);
  INGOT_IMPORT(cuModuleUnload);
  INGOT_IMPORT(cuModuleGetFunction);
  INGOT_IMPORT(cuFuncSetAttribute);
  INGOT_IMPORT(cuLaunchKernelEx);
  INGOT_IMPORT(cuGraphCreate);
  INGOT_IMPORT(cuGraphAddKernelNode);
  INGOT_IMPORT(cuGraphAddDependencies);
  INGOT_IMPORT(cuGraphInstantiate);
  INGOT_IMPORT(cuGraphDestroy);
  INGOT_IMPORT(cuGraphExecDestroy);
  INGOT_IMPORT(cuGraphExecKernelNodeSetParams);
  INGOT_IMPORT(cuGraphLaunch);
  INGOT_IMPORT(cuTensorMapEncodeTiled);
  INGOT_IMPORT(cuTensorMapEncodeIm2col);
};

/// Throws if there is no usable driver.
const Driver& driver();

void check(CUresult result, std::source_location caller = std::source_location::current());

int device_attribute(int device, CUdevice_attribute attribute);

/// Makes the device's primary context, which other CUDA libraries in the process share, current for its lifetime.
class ContextScope {
 public:
  explicit ContextScope(int device);
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();

 private:
  bool pushed_;
};

/// Owns a driver handle, and passes it to `release` within its device's context.
template <class Handle, class Release>
std::shared_ptr<std::remove_pointer_t<Handle>> owned(int device, Handle handle, Release release) {
  return {handle, [=](Handle held) {
            const ContextScope scope(device);
            release(held);
          }};
}

inline CUdeviceptr device_pointer(const void* address) { return reinterpret_cast<CUdeviceptr>(address); }

}  // namespace ingot::cuda
