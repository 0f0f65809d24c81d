#include "backend/cuda/workbench.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "backend/cuda/device.hpp"

namespace ingot::cuda {
namespace {

constexpr size_t sample_bytes = size_t{64} * 1024;
constexpr int runs_per_graph = 8;
constexpr int timed_rounds = 3;
/// Far above rounding, and far below any mistake in a kernel.
constexpr double max_disagreement = 1e-2;

/// Zeros would hide mistakes, and run faster than real data. Integers are zero all the same, to be valid indices.
Tensor noise(DType dtype) {
  static const Tensor values = [] {
    constexpr int64_t count = 16381;  // A prime, so that no tile repeats another.
    Tensor tensor(DType::f32, {count});
    std::minstd_rand generator;
    std::generate_n(tensor.data<float>(), count,
                    [&] { return std::uniform_real_distribution(-0.5F, 0.5F)(generator); });
    return tensor;
  }();
  return values.cast(dtype);
}

bool agree(const std::vector<double>& found, const std::vector<double>& expected) {
  double gap = 0;
  double size = 0;
  for (size_t i = 0; i < found.size(); ++i) {
    if (!std::isfinite(expected[i])) continue;
    gap += (found[i] - expected[i]) * (found[i] - expected[i]);
    size += expected[i] * expected[i];
  }
  return gap <= max_disagreement * max_disagreement * size;
}

}  // namespace

Workbench::Workbench(int device, const Problem& problem, const Bindings& profile)
    : device_(device),
      problem_(problem),
      profile_(profile),
      stream_(create_stream(device)),
      faults_(device),
      output_bytes_(
          tensor_bytes(problem.slots.back().dtype, element_count(problem.body->outputs.front().shape()), profile)) {
  for (const Value& parameter : problem.body->parameters()) {
    const DType dtype = problem.slots[buffers_.size()].dtype;
    buffers_.push_back(filled(dtype, tensor_bytes(dtype, element_count(parameter.shape()), profile)));
  }
  buffers_.push_back(allocate(device, output_bytes_));
}

std::shared_ptr<void> Workbench::filled(DType dtype, size_t bytes) const {
  auto buffer = allocate(device_, bytes);
  auto* start = static_cast<std::byte*>(buffer.get());
  const Tensor pattern = noise(dtype);
  size_t done = std::min(bytes, pattern.bytes().size());
  upload(device_, start, pattern.bytes().substr(0, done));
  for (; done < bytes; done *= 2) copy(device_, start + done, start, std::min(done, bytes - done), stream_.get());
  return buffer;
}

/// The two ends, which hold the edge cases.
std::vector<double> Workbench::sample_of_output() const {
  const DType dtype = problem_.slots.back().dtype;
  const size_t bytes = std::min(sample_bytes, output_bytes_);
  Tensor sample(dtype, {2, static_cast<int64_t>(bytes / size_of(dtype))});
  const auto* output = static_cast<const std::byte*>(buffers_.back().get());
  copy(device_, sample.data(), output, bytes, stream_.get());
  copy(device_, sample.data() + bytes, output + output_bytes_ - bytes, bytes, stream_.get());
  synchronize(device_, stream_.get());
  return sample.to_vector<double>();
}

std::optional<double> Workbench::measure(const Tactic& tactic, std::span<const Function> functions) {
  const ContextScope scope(device_);
  auto* stream = static_cast<CUstream>(stream_.get());
  auto buffers = buffers_;
  for (const auto& [type, packing] : tactic.extras) {
    buffers.push_back(filled(type.dtype, tensor_bytes(type.dtype, element_count(type.shape), profile_)));
  }
  std::vector<void*> slots(buffers.size());
  std::ranges::transform(buffers, slots.begin(), [](const auto& buffer) { return buffer.get(); });
  std::vector<Launch> launches;
  for (int run = 0; run < runs_per_graph; ++run) {
    append_launches(launches, tactic, functions, profile_, faults_.status_for(run), problem_.target);
  }
  for (Launch& launch : launches) launch.point_at(slots);
  const LaunchGraph graph(device_, launches);

  check(driver().cuMemsetD8Async(device_pointer(buffers_.back().get()), 0xff, output_bytes_, stream));
  graph.enqueue(stream);
  const std::vector<double> found = sample_of_output();
  if (!expected_) expected_ = found;
  if (!agree(found, *expected_)) return std::nullopt;

  double fastest = HUGE_VAL;
  for (int round = 0; round < timed_rounds; ++round) {
    fastest = std::min(fastest, time_on_stream(device_, stream, [&] { graph.enqueue(stream); }));
  }
  return fastest / runs_per_graph;
}

}  // namespace ingot::cuda
