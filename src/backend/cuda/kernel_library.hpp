#pragma once

#include "backend/cuda/codegen/tactic.hpp"
#include "backend/cuda/driver.hpp"
#include "backend/cuda/records.hpp"
#include "base/progress.hpp"

namespace ingot::cuda {

/// A kernel on a GPU. It keeps its module loaded.
using Function = std::shared_ptr<CUfunc_st>;

/// Turns sources into machine code: from an engine's own records, else from the user's cache, else with NVRTC.
class KernelLibrary {
 public:
  KernelLibrary(int architecture, const Records& saved) : architecture_(architecture), saved_(saved) {}

  /// Compiles, in parallel, whichever of their kernels are new.
  void compile(std::span<const Tactics> tactics, const Progress& progress);
  size_t size() const { return cubins_.size(); }

  /// The tactic's kernels, which are compiled.
  std::vector<Function> load(int device, const Tactic& tactic);
  void save(const Tactic& tactic, Records& records) const;

 private:
  std::string cubin_of(const std::string& key, const std::string& source) const;

  int architecture_;
  const Records& saved_;
  Records cubins_;
  std::map<std::string, Function> loaded_;
};

}  // namespace ingot::cuda
