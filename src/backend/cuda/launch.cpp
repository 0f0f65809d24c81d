#include "backend/cuda/launch.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace ingot::cuda {
namespace {

constexpr size_t argument_alignment = 64;

int narrow_size(const Dim& size, const Bindings& bindings) {
  const int64_t value = size.evaluate(bindings);
  if (std::in_range<int>(value)) return static_cast<int>(value);
  throw Error(
      {.cause = format("a tensor needs a size of {}, and the limit on the GPU is {}", value, max_tensor_elements),
       .fix = "run a smaller batch, or use the CPU"});
}

std::vector<int> narrow_sizes(const Shape& sizes, const Bindings& bindings) {
  std::vector<int> values;
  for (const Dim& size : sizes) values.push_back(narrow_size(size, bindings));
  return values;
}

/// Only the size of an element matters to a copy, except that one of floats rounds them.
CUtensorMapDataType copied_as(DType element) {
  if (element == DType::f32) return CU_TENSOR_MAP_DATA_TYPE_TFLOAT32;
  return size_of(element) == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16 : CU_TENSOR_MAP_DATA_TYPE_UINT8;
}

}  // namespace

size_t tensor_bytes(DType dtype, const Dim& elements, const Bindings& bindings) {
  return static_cast<size_t>(narrow_size(elements, bindings)) * size_of(dtype);
}

Launch::Launch(const Kernel& kernel, Function function, const Bindings& bindings, KernelStatus status, bool overlaps)
    : kernel_(&kernel),
      step_(status.step),
      function_(std::move(function)),
      blocks_(narrow_size(kernel.blocks, bindings)),
      overlaps_(overlaps),
      addresses_(kernel.maps.size() + kernel.slots.size()) {
  for (const TensorMapSpec& spec : kernel.maps) {
    MapGeometry map{{},
                    {},
                    narrow_sizes(spec.lower_corner, bindings),
                    narrow_sizes(spec.upper_corner, bindings),
                    tensor_bytes(spec.element, spec.offset, bindings)};
    cuuint64_t stride = size_of(spec.element);
    for (const int size : narrow_sizes(spec.sizes, bindings))
      map.byte_strides.push_back(stride *= map.sizes.emplace_back(size));
    for (size_t axis = 0; axis < spec.pitches.size(); ++axis)
      map.byte_strides[axis] = tensor_bytes(spec.element, spec.pitches[axis], bindings);
    maps_.push_back(std::move(map));
  }
  const std::vector<int> sizes = narrow_sizes(kernel.sizes, bindings);
  argument_.resize(kernel.maps.size() * sizeof(CUtensorMap) + kernel.slots.size() * sizeof(void*));
  for (const auto bytes : {std::as_bytes(std::span(&status, 1)), std::as_bytes(std::span(sizes))}) {
    argument_.insert(argument_.end(), bytes.begin(), bytes.end());
  }
  argument_.resize(argument_.size() + argument_alignment);  // The driver also reads the struct's padding.
}

void Launch::encode_map(size_t number, void* address) {
  const TensorMapSpec& spec = kernel_->maps[number];
  const MapGeometry& geometry = maps_[number];
  const auto type = copied_as(spec.element);
  const std::array box = {static_cast<cuuint32_t>(spec.box_elements), static_cast<cuuint32_t>(spec.box_rows), 1U, 1U};
  const size_t row_bytes = box[0] * size_of(spec.element);
  const auto swizzle = row_bytes == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
                       : row_bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
                                         : CU_TENSOR_MAP_SWIZZLE_32B;
  std::array<cuuint32_t, 4> steps = {1, 1, 1, 1};
  std::ranges::copy(spec.strides, steps.begin() + 1);
  CUtensorMap map{};
  if (spec.strides.empty()) {
    check(driver().cuTensorMapEncodeTiled(&map, type, geometry.sizes.size(), address, geometry.sizes.data(),
                                          geometry.byte_strides.data(), box.data(), steps.data(),
                                          CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
                                          CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
  } else {
    check(driver().cuTensorMapEncodeIm2col(&map, type, 4, address, geometry.sizes.data(), geometry.byte_strides.data(),
                                           geometry.lower_corner.data(), geometry.upper_corner.data(), box[0], box[1],
                                           steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle,
                                           CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
    // Drivers up to CUDA 13.1 set a bit here that is not valid for tensors under 128 KiB.
    int version = 0;
    check(driver().cuDriverGetVersion(&version));
    cuuint64_t reach = geometry.sizes[0] * size_of(spec.element);
    for (size_t axis = 1; axis < geometry.sizes.size(); ++axis)
      reach += (geometry.sizes[axis] - 1) * geometry.byte_strides[axis - 1];
    if (version <= 13010 && reach < 128 * 1024ULL) map.opaque[1] &= ~(1ULL << 21U);
  }
  std::memcpy(argument_.data() + number * sizeof map, &map, sizeof map);
}

bool Launch::point_at(std::span<const std::vector<void*>> slots) {
  const size_t map_count = maps_.size();
  bool changed = false;
  for (size_t i = 0; i < addresses_.size(); ++i) {
    const auto [slot, steps_back] = i < map_count ? kernel_->maps[i].slot : kernel_->slots[i - map_count];
    void* address = slots[step_ - steps_back][slot];
    if (address == addresses_[i]) continue;
    if (i < map_count) {
      encode_map(i, static_cast<std::byte*>(address) + maps_[i].byte_offset);
    } else {
      std::memcpy(argument_.data() + map_count * sizeof(CUtensorMap) + (i - map_count) * sizeof address,
                  static_cast<const void*>(&address), sizeof address);
    }
    addresses_[i] = address;
    changed = true;
  }
  return changed;
}

void Launch::enqueue(CUstream stream) {
  CUlaunchAttribute overlap{};
  overlap.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  overlap.value.programmaticStreamSerializationAllowed = 1;
  const CUDA_KERNEL_NODE_PARAMS node = parameters();
  const CUlaunchConfig config{node.gridDimX,       1,      1,        node.blockDimX,     1, 1,
                              node.sharedMemBytes, stream, &overlap, overlaps_ ? 1U : 0U};
  check(driver().cuLaunchKernelEx(&config, node.func, node.kernelParams, nullptr));
}

CUDA_KERNEL_NODE_PARAMS Launch::parameters() {
  argument_address_ = argument_.data();
  return {function_.get(),
          blocks_,
          1,
          1,
          static_cast<unsigned>(kernel_->threads),
          1,
          1,
          static_cast<unsigned>(kernel_->shared_bytes),
          &argument_address_,
          nullptr,
          nullptr,
          nullptr};
}

void append_launches(std::vector<Launch>& launches, const Tactic& tactic, std::span<const Function> functions,
                     const Bindings& bindings, KernelStatus status, const Target& target) {
  for (size_t i = 0; i < functions.size(); ++i) {
    if (tactic.kernels[i].blocks.evaluate(bindings) <= 0) continue;
    status.walks_backwards = static_cast<std::int16_t>(launches.size() % 2);
    launches.emplace_back(tactic.kernels[i], functions[i], bindings, status, target.architecture >= 90);
    status.runs_beside = 0;
  }
}

// It is built node by node: a stream capture fails if any other thread waits for the GPU meanwhile.
LaunchGraph::LaunchGraph(int device, std::span<Launch> launches) {
  CUgraph graph = nullptr;
  check(driver().cuGraphCreate(&graph, 0));
  graph_ = owned(device, graph, driver().cuGraphDestroy);
  for (Launch& launch : launches) {
    const CUDA_KERNEL_NODE_PARAMS parameters = launch.parameters();
    CUgraphNode node = nullptr;
    check(driver().cuGraphAddKernelNode(&node, graph, nullptr, 0, &parameters));
    CUgraphEdgeData edge{};
    if (launch.overlaps()) {
      edge.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
      edge.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
    }
    if (!nodes_.empty()) check(driver().cuGraphAddDependencies(graph, &nodes_.back(), &node, &edge, 1));
    nodes_.push_back(node);
  }
  CUgraphExec executable = nullptr;
  check(driver().cuGraphInstantiate(&executable, graph, 0));
  executable_ = owned(device, executable, driver().cuGraphExecDestroy);
}

void LaunchGraph::update(size_t place, Launch& launch) {
  const CUDA_KERNEL_NODE_PARAMS parameters = launch.parameters();
  check(driver().cuGraphExecKernelNodeSetParams(executable_.get(), nodes_[place], &parameters));
}

}  // namespace ingot::cuda
