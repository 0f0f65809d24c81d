#include "backend/cuda/kernel_library.hpp"

#include <ranges>

#include "backend/cuda/nvrtc.hpp"
#include "backend/cuda/parallel.hpp"
#include "base/hash.hpp"

namespace ingot::cuda {
namespace {

Function load_function(int device, const std::string& cubin, const Kernel& kernel) {
  const ContextScope scope(device);
  CUmodule module = nullptr;
  check(driver().cuModuleLoadData(&module, cubin.data()));
  const auto owner = owned(device, module, driver().cuModuleUnload);
  CUfunction function = nullptr;
  check(driver().cuModuleGetFunction(&function, module, "entry"));
  check(driver().cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                    static_cast<int>(kernel.shared_bytes)));
  return {owner, function};
}

}  // namespace

std::string KernelLibrary::cubin_of(const std::string& key, const std::string& source) const {
  if (const auto found = saved_.find(key); found != saved_.end()) return found->second;
  const std::string cache_key = digest(key + nvrtc_version());
  if (auto cached = read_cache(cache_key)) return std::move(*cached);
  std::string cubin = compile_to_cubin(source, architecture_);
  write_cache(cache_key, cubin);
  return cubin;
}

void KernelLibrary::compile(std::span<const Tactics> tactics, const Progress& progress) {
  std::vector<std::pair<Records::iterator, const Kernel*>> jobs;
  for (const Tactic& tactic : tactics | std::views::join) {
    for (const Kernel& kernel : tactic.kernels) {
      const auto [entry, is_new] = cubins_.try_emplace(kernel_key(kernel.source, architecture_));
      if (is_new) jobs.emplace_back(entry, &kernel);
    }
  }
  const auto compile_one = [&](size_t i) {
    jobs[i].first->second = cubin_of(jobs[i].first->first, jobs[i].second->source);
  };
  run_in_parallel(jobs.size(), compile_one, "compiling kernels", progress);
}

std::vector<Function> KernelLibrary::load(int device, const Tactic& tactic) {
  std::vector<Function> functions;
  for (const Kernel& kernel : tactic.kernels) {
    const std::string key = kernel_key(kernel.source, architecture_);
    Function& function = loaded_[key];
    if (!function) function = load_function(device, cubins_.at(key), kernel);
    functions.push_back(function);
  }
  return functions;
}

void KernelLibrary::save(const Tactic& tactic, Records& records) const {
  for (const Kernel& kernel : tactic.kernels) records.insert(*cubins_.find(kernel_key(kernel.source, architecture_)));
}

}  // namespace ingot::cuda
