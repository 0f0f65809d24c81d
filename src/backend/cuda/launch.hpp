#pragma once

#include "backend/cuda/faults.hpp"
#include "backend/cuda/kernel_library.hpp"

namespace ingot::cuda {

/// A kernel with its sizes and addresses filled in. Its methods need the device's context to be current.
class Launch {
 public:
  /// `overlaps` lets it start while the previous kernel still runs, which needs sm_90.
  Launch(const Kernel& kernel, Function function, const Bindings& bindings, KernelStatus status, bool overlaps);

  /// Takes the address of each slot of each step. Returns whether any that it uses has changed.
  bool point_at(std::span<const std::vector<void*>> slots);
  void enqueue(CUstream stream);
  /// It points into this launch.
  CUDA_KERNEL_NODE_PARAMS parameters();
  bool overlaps() const { return overlaps_; }

 private:
  struct MapGeometry {
    std::vector<cuuint64_t> sizes;
    std::vector<cuuint64_t> byte_strides;
    std::vector<int> lower_corner;
    std::vector<int> upper_corner;
    size_t byte_offset;
  };

  void encode_map(size_t number, void* address);

  const Kernel* kernel_;
  size_t step_;
  Function function_;
  unsigned blocks_;
  bool overlaps_;
  std::vector<MapGeometry> maps_;
  std::vector<void*> addresses_;  ///< The maps', then the buffers'.
  std::vector<std::byte> argument_;
  void* argument_address_ = nullptr;
};

/// Adds the launches of one tactic that have any work at these sizes. Only the first can run beside others.
void append_launches(std::vector<Launch>& launches, const Tactic& tactic, std::span<const Function> functions,
                     const Bindings& bindings, KernelStatus status, const Target& target);

/// Launches, one after another, as a CUDA graph.
class LaunchGraph {
 public:
  LaunchGraph(int device, std::span<Launch> launches);

  /// After the launch at `place` has been pointed elsewhere. Replays that are already queued keep the old addresses.
  void update(size_t place, Launch& launch);
  void enqueue(CUstream stream) const { check(driver().cuGraphLaunch(executable_.get(), stream)); }

 private:
  std::shared_ptr<CUgraph_st> graph_;
  std::shared_ptr<CUgraphExec_st> executable_;
  std::vector<CUgraphNode> nodes_;
};

/// Kernels index with 32 bits.
constexpr int64_t max_tensor_elements = max_extent;

/// The bytes of a tensor at these sizes. Throws if it has more elements than that.
size_t tensor_bytes(DType dtype, const Dim& elements, const Bindings& bindings);

}  // namespace ingot::cuda
