#include "backend/cuda/driver.hpp"

#include <filesystem>
#include <map>
#include <mutex>

namespace ingot::cuda {
namespace {

constexpr int oldest_driver = 13000;

std::string describe(const Driver& api, CUresult result) {
  const char* text = "unknown error";
  api.cuGetErrorString(result, &text);
  return text;
}

Driver load_driver() {
  void* library = ::dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  require(library != nullptr, "no NVIDIA driver is installed (libcuda.so.1 was not found)");
  int version = 0;
  find_function<decltype(&::cuDriverGetVersion)>(library, "cuDriverGetVersion")(&version);
  require(version >= oldest_driver, "the NVIDIA driver supports CUDA {}.{}, and Ingot needs 13.0 (driver 580 or later)",
          version / 1000, version % 1000 / 10);
  const Driver api{library};
  if (const CUresult result = api.cuInit(0)) fail("the NVIDIA driver did not start: {}", describe(api, result));
  return api;
}

CUcontext primary_context(int device) {
  static std::mutex mutex;
  static auto& contexts =
      *new std::map<int, CUcontext>;  // Static objects may release GPU memory after this one is gone.
  const std::scoped_lock lock(mutex);
  CUcontext& context = contexts[device];
  if (!context) check(driver().cuDevicePrimaryCtxRetain(&context, device));
  return context;
}

}  // namespace

const Driver& driver() {
  static const Driver api = load_driver();
  return api;
}

void check(CUresult result, std::source_location caller) {
  if (result == CUDA_SUCCESS) return;
  if (result == CUDA_ERROR_OUT_OF_MEMORY) {
    throw Error({.cause = "the GPU is out of memory", .fix = "use a smaller batch, or free what other programs hold"});
  }
  fail("CUDA failed: {} ({}:{})", describe(driver(), result),
       std::filesystem::path(caller.file_name()).filename().string(), caller.line());
}

int device_attribute(int device, CUdevice_attribute attribute) {
  int value = 0;
  check(driver().cuDeviceGetAttribute(&value, attribute, device));
  return value;
}

// A failure, such as the driver shutting down at exit, shows in the next call; destructors must get past it.
ContextScope::ContextScope(int device) : pushed_(driver().cuCtxPushCurrent(primary_context(device)) == CUDA_SUCCESS) {}

ContextScope::~ContextScope() {
  if (pushed_) driver().cuCtxPopCurrent(nullptr);
}

}  // namespace ingot::cuda
