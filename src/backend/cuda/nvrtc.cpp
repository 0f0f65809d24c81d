#include "backend/cuda/nvrtc.hpp"

#include <nvrtc.h>

#include <array>
#include <memory>
#include <mutex>
#include <vector>

#include "backend/cuda/compile.hpp"
#include "backend/cuda/shared_library.hpp"
#include "base/hash.hpp"

namespace ingot::cuda {
namespace {

struct KernelHeader {
  const char* name;
  const char* text;
};

constexpr std::array kernel_headers = {
#include "kernel_headers.inc"
};

struct Nvrtc {
  void* library;
  INGOT_IMPORT(nvrtcVersion);
  INGOT_IMPORT(nvrtcCreateProgram);
  INGOT_IMPORT(nvrtcDestroyProgram);
  INGOT_IMPORT(nvrtcCompileProgram);
  INGOT_IMPORT(nvrtcGetProgramLogSize);
  INGOT_IMPORT(nvrtcGetProgramLog);
  INGOT_IMPORT(nvrtcGetCUBINSize);
  INGOT_IMPORT(nvrtcGetCUBIN);
};

struct SearchPath {
  std::mutex mutex;
  std::vector<std::string> prefixes = {""};  // No prefix leaves the search to the system.
};

SearchPath& search_path() {
  static SearchPath path;
  return path;
}

Nvrtc load_nvrtc() {
  const std::scoped_lock lock(search_path().mutex);
  for (const std::string& prefix : search_path().prefixes) {
    if (void* library = ::dlopen((prefix + "libnvrtc.so.13").c_str(), RTLD_NOW | RTLD_LOCAL)) {
      const Nvrtc api{library};
      // NVRTC opens its builtins by name alone, which finds them in such a folder only once they are loaded.
      int major = 0;
      int minor = 0;
      api.nvrtcVersion(&major, &minor);
      ::dlopen(format("{}libnvrtc-builtins.so.{}.{}", prefix, major, minor).c_str(), RTLD_NOW | RTLD_LOCAL);
      return api;
    }
  }
  throw Error({.cause = "building for the GPU needs NVIDIA's kernel compiler, and libnvrtc.so.13 was not found",
               .fix = "pip install 'ingot-rt[cuda]', or ask for the device cpu"});
}

const Nvrtc& nvrtc() {
  static const Nvrtc api = load_nvrtc();
  return api;
}

std::array<std::string, 3> flags_for(int architecture) {
  // wgmma exists only in sm_90's own feature set.
  return {format("-arch=sm_{}{}", architecture, architecture == 90 ? "a" : ""), "-std=c++20", "-default-device"};
}

}  // namespace

void add_library_folder(std::string folder) {
  const std::scoped_lock lock(search_path().mutex);
  search_path().prefixes.insert(search_path().prefixes.begin(), std::move(folder) + "/");
}

std::string kernel_key(const std::string& source, int architecture) {
  static const std::string headers = [] {
    std::string all;
    for (const KernelHeader& header : kernel_headers) all += header.text;
    return digest(all);
  }();
  return digest(format("{} {} {}", headers, flags_for(architecture), source));
}

std::string nvrtc_version() {
  int major = 0;
  int minor = 0;
  nvrtc().nvrtcVersion(&major, &minor);
  return format("{}.{}", major, minor);
}

std::string compile_to_cubin(const std::string& source, int architecture) {
  const Nvrtc& api = nvrtc();
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const KernelHeader& header : kernel_headers) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  nvrtcProgram program = nullptr;
  const nvrtcResult created =
      api.nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", kernel_headers.size(), texts.data(), names.data());
  require(created == NVRTC_SUCCESS, "NVRTC could not start (error {})", static_cast<int>(created));
  const std::unique_ptr<nvrtcProgram, decltype(api.nvrtcDestroyProgram)> owner(&program, api.nvrtcDestroyProgram);

  const auto flags = flags_for(architecture);
  const std::array options = {flags[0].c_str(), flags[1].c_str(), flags[2].c_str()};
  const bool compiled = api.nvrtcCompileProgram(program, options.size(), options.data()) == NVRTC_SUCCESS;
  size_t size = 0;
  (compiled ? api.nvrtcGetCUBINSize : api.nvrtcGetProgramLogSize)(program, &size);
  std::string output(size, '\0');
  (compiled ? api.nvrtcGetCUBIN : api.nvrtcGetProgramLog)(program, output.data());
  if (compiled) return output;
  constexpr size_t log_shown = 1200;
  throw Error(
      {.cause = format("a kernel did not compile for sm_{}:\n{}", architecture, output.substr(0, log_shown).c_str()),
       .fix = "this is a bug in Ingot; please report it, and use the CPU meanwhile"});
}

}  // namespace ingot::cuda
