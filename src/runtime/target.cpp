// Devices and precisions: their names, and which of them this machine has.
#include "runtime/target.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <mutex>

#include "backend/cuda/compile.hpp"
#include "backend/cuda/device.hpp"
#include "ingot/engine.hpp"

namespace ingot {
namespace {

constexpr auto precision_names = std::to_array<std::string_view>({"fp32", "tf32", "fp16", "bf16", "int8", "fp8"});

/// This library is in site-packages/ingot/lib, and the `cuda` extra puts NVRTC in site-packages/nvidia/cu13/lib.
void point_to_cuda_extra() {
  Dl_info library{};
  ::dladdr(&precision_names, &library);
  const auto packages = std::filesystem::weakly_canonical(library.dli_fname).parent_path().parent_path().parent_path();
  cuda::add_library_folder(packages / "nvidia/cu13/lib");
}

}  // namespace

Device Device::named(std::string_view name) {
  if (name == "auto") return {};
  if (name == "cpu") return cpu();
  if (name == "cuda") return cuda();
  if (constexpr std::string_view prefix = "cuda:"; name.starts_with(prefix)) {
    int index = -1;
    const char* end = name.data() + name.size();
    if (std::from_chars(name.data() + prefix.size(), end, index).ptr == end && index >= 0) return cuda(index);
  }
  throw Error({.cause = format("there is no device named '{}'", name), .fix = "choose auto, cpu, cuda or cuda:N"});
}

Device Device::current() {
  return usable_device({}).is_gpu() ? usable_device(cuda(ingot::cuda::current_device())) : cpu();
}

std::string Device::name() const {
  if (is_gpu()) return format("cuda:{}", index);
  return kind == Kind::cpu ? "cpu" : "auto";
}

std::string gpu_obstacle(Device gpu) {
  static std::once_flag once;
  std::call_once(once, point_to_cuda_extra);
  return cuda::why_unusable(gpu.index).value_or("");
}

Device usable_device(Device requested) {
  if (requested.kind == Device::Kind::cpu) return Device::cpu();
  const Device gpu = Device::cuda(requested.index);
  const std::string obstacle = gpu_obstacle(gpu);
  if (obstacle.empty()) return gpu;
  if (!requested.is_gpu()) return Device::cpu();
  throw Error({.where = format("device '{}'", gpu.name()),
               .cause = obstacle,
               .fix = "choose the device 'cpu' or 'auto', or use a machine with an NVIDIA GPU and ingot-rt[cuda]"});
}

std::string hardware_name(Device device) { return device.is_gpu() ? cuda::device_name(device.index) : "the CPU"; }

std::string_view name_of(Precision precision) { return precision_names.at(static_cast<size_t>(precision)); }

Precision precision_named(std::string_view name) {
  const auto* found = std::ranges::find(precision_names, name);
  if (found != precision_names.end()) return static_cast<Precision>(found - precision_names.begin());
  throw Error({.cause = format("there is no precision named '{}'", name),
               .fix = format("choose one of {}", fmt::join(precision_names, ", "))});
}

}  // namespace ingot
