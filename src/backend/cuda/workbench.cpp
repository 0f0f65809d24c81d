#include "backend/cuda/workbench.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "backend/cuda/device.hpp"
#include "ir/evaluate.hpp"
#include "ops/text.hpp"

namespace ingot::cuda {
namespace {

constexpr size_t sample_bytes = size_t{64} * 1024;
constexpr int runs_per_graph = 8;
constexpr int timed_rounds = 3;

/// Zeros would hide mistakes, and run faster than real data. Wider integers are zero all the same, to be valid indices.
Tensor noise(DType dtype) {
  constexpr int64_t count = 16381;  // A prime, so that no tile repeats another.
  const float reach = size_of(dtype) == 1 ? 40 : 0.5;
  std::uniform_real_distribution draw(dtype == DType::u8 ? 0 : -reach, reach);
  std::minstd_rand generator;
  Tensor tensor(DType::f32, {count});
  std::generate_n(tensor.data<float>(), count, [&] { return draw(generator); });
  return tensor.cast(dtype);
}

bool agree(const std::vector<double>& found, const std::vector<double>& expected, DType dtype) {
  // Far above rounding, and far below any mistake in a kernel.
  const double max_disagreement = size_of(dtype) == 1 ? 5e-2 : 2e-2;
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

Workbench::Workbench(int device, std::span<const Problem> steps, const Bindings& profile)
    : device_(device), steps_(steps), profile_(profile), stream_(create_stream(device)), faults_(device) {
  for (const Problem& step : steps) {
    Values values = step.body->parameters();
    values.push_back(step.body->outputs.front());
    size_t bytes = 0;
    for (size_t i = 0; i < values.size(); ++i) {
      const Slot& slot = step.slots[i];
      bytes = tensor_bytes(slot.dtype, element_count(values[i].shape()), profile);
      std::shared_ptr<void>& buffer = buffers_[slot.buffer];
      if (!buffer) buffer = slot.is_constant ? uploaded(slot.constant) : filled(slot.dtype, bytes);
    }
    const Slot& made = step.slots.back();
    if (&step == &steps.back() || made.readers > 1)
      results_.push_back({made.dtype, buffers_[made.buffer].get(), bytes});
  }
}

std::shared_ptr<void> Workbench::uploaded(const Tensor& tensor) const {
  auto buffer = allocate(device_, tensor.bytes().size());
  upload(device_, buffer.get(), tensor.bytes());
  return buffer;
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

std::shared_ptr<void> Workbench::extra_buffer(size_t step, const Extra& extra) {
  if (!extra.packing)
    return allocate(device_, tensor_bytes(extra.type.dtype, element_count(extra.type.shape), profile_));
  std::shared_ptr<void>& buffer = packed_[format("{} {}", step, print_graph(*extra.packing))];
  if (!buffer) buffer = uploaded(evaluate(*extra.packing, constants_of(steps_[step]), {}).front());
  return buffer;
}

/// Compares the two ends, which hold the edge cases.
bool Workbench::is_as_expected(Result& result) const {
  const size_t bytes = std::min(sample_bytes, result.bytes);
  Tensor sample(result.dtype, {2, static_cast<int64_t>(bytes / size_of(result.dtype))});
  const auto* start = static_cast<const std::byte*>(result.address);
  copy(device_, sample.data(), start, bytes, stream_.get());
  copy(device_, sample.data() + bytes, start + result.bytes - bytes, bytes, stream_.get());
  synchronize(device_, stream_.get());
  const std::vector<double> found = sample.to_vector<double>();
  if (!result.expected) result.expected = found;
  return agree(found, *result.expected, result.dtype);
}

std::optional<double> Workbench::measure(const Tactics& tactics, KernelLibrary& library) {
  const ContextScope scope(device_);
  auto* stream = static_cast<CUstream>(stream_.get());
  std::vector<std::shared_ptr<void>> extras;
  std::vector<std::vector<void*>> addresses(steps_.size());
  std::vector<std::vector<Function>> functions;
  for (size_t step = 0; step < steps_.size(); ++step) {
    for (const Slot& slot : steps_[step].slots) addresses[step].push_back(buffers_.at(slot.buffer).get());
    for (const Extra& extra : tactics[step].extras)
      addresses[step].push_back(extras.emplace_back(extra_buffer(step, extra)).get());
    functions.push_back(library.load(device_, tactics[step]));
  }
  std::vector<Launch> launches;
  for (size_t turn = 0; turn < runs_per_graph * steps_.size(); ++turn) {
    const size_t step = turn % steps_.size();
    append_launches(launches, tactics[step], functions[step], profile_, faults_.status_for(step), steps_[step].target);
  }
  for (Launch& launch : launches) launch.point_at(addresses);
  const LaunchGraph graph(device_, launches);

  for (const Result& result : results_)
    check(driver().cuMemsetD8Async(device_pointer(result.address), 0xff, result.bytes, stream));
  graph.enqueue(stream);
  if (!std::ranges::all_of(results_, [&](Result& result) { return is_as_expected(result); })) return std::nullopt;

  double fastest = HUGE_VAL;
  for (int round = 0; round < timed_rounds; ++round) {
    fastest = std::min(fastest, time_on_stream(device_, stream, [&] { graph.enqueue(stream); }));
  }
  return fastest / runs_per_graph;
}

}  // namespace ingot::cuda
