#include "ingot/benchmark.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <random>

#include "backend/cuda/device.hpp"
#include "runtime/compiled_model.hpp"
#include "runtime/other_ranks.hpp"
#include "runtime/profiles.hpp"
#include "runtime/repeated_call.hpp"

namespace ingot {
namespace {

constexpr size_t rounds = 15;
constexpr double round_ms = 25;
constexpr size_t min_calls_per_round = 5;
constexpr double warm_up_ms = 100;

/// Bytes are taken for pixels. Wider integers may be indices or sizes, for which 1 is the safest value but 0.
Array sample_array(DType dtype, const Sizes& shape, std::mt19937& random) {
  Array array(dtype, shape);
  if (dtype == DType::string) {
    std::fill_n(array.data<std::string_view>(), array.size(), "1");
    return array;
  }
  if (is_coded(dtype)) return sample_array(DType::i32, shape, random).as(dtype);
  std::uniform_real_distribution<float> fraction(0.05F, 1.0F);
  visit_dtype(dtype, [&]<class T>() {
    std::generate_n(array.data<T>(), array.size(), [&] {
      if (is_float(dtype)) return static_cast<T>(fraction(random));
      return static_cast<T>(sizeof(T) == 1 ? 127 * fraction(random) : 1.0F);
    });
  });
  return array;
}

Sizes least_item_shape(const TensorInfo& input) {
  Sizes shape;
  for (const Extent& size : input.shape)
    shape.push_back(std::holds_alternative<int64_t>(size) ? std::get<int64_t>(size) : 1);
  return shape;
}

double time_on_host(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

Latency latency_of(std::vector<double> samples, size_t calls) {
  std::ranges::sort(samples);
  const auto percentile = [&](size_t percent) { return samples[(samples.size() * percent + 99) / 100 - 1]; };
  return {.median_ms = percentile(50), .p99_ms = percentile(99), .calls = calls};
}

/// Warms up, and returns how many calls fill a round. `time_calls` gives the milliseconds that so many calls take.
size_t calls_per_round(const std::function<double(size_t)>& time_calls) {
  time_calls(1);
  size_t calls = 1;
  double elapsed = time_calls(calls);
  // A model with nothing to compute may take no measurable time.
  constexpr size_t most_calls = 1U << 16U;
  while (elapsed < warm_up_ms / 2 && calls < most_calls) elapsed = time_calls(calls *= 2);
  const double filling = std::ceil(static_cast<double>(calls) * round_ms / std::max(elapsed, round_ms));
  return std::max(min_calls_per_round, static_cast<size_t>(filling));
}

Latency time_back_to_back(const Engine& engine, const Arrays& inputs) {
  const Device device = engine.device();
  RepeatedCall call(engine, inputs);
  Context& context = call.context();
  const auto time_calls = [&](size_t calls) {
    const auto enqueue_all = [&] {
      for (size_t i = 0; i < calls; ++i) call();
    };
    const double elapsed =
        device.is_gpu() ? cuda::time_on_stream(device.index, context.stream(), enqueue_all) : time_on_host(enqueue_all);
    context.synchronize();
    return elapsed;
  };
  const size_t calls = calls_per_round(time_calls);
  std::vector<double> samples(rounds);
  for (double& sample : samples) sample = time_calls(calls) / static_cast<double>(calls);
  return latency_of(samples, rounds * calls);
}

Latency time_from_host(const Engine& engine, const Arrays& inputs) {
  const auto time_call = [&] { return time_on_host([&] { engine.run(inputs); }); };
  for (double elapsed = 0; elapsed < warm_up_ms;) elapsed += time_call();
  std::vector<double> samples;
  for (double elapsed = 0; elapsed < rounds * round_ms || samples.size() < rounds;) {
    elapsed += samples.emplace_back(time_call());
  }
  return latency_of(samples, samples.size());
}

}  // namespace

Arrays sample_inputs(const Engine& engine, const Shapes& shapes) {
  const Model& model = model_for(engine.compiled().recipe, shapes);
  const std::vector<Bindings>& profiles = engine.compiled().recipe.profiles;
  const Shapes all = input_shapes_at(model, profile_for(model, shapes, profiles.empty() ? Bindings() : profiles[0]));
  std::mt19937 random;
  Arrays inputs;
  for (const TensorInfo& input : engine.inputs()) {
    const bool is_list = input.is_sequence || input.is_optional;
    const Array array = sample_array(input.dtype, is_list ? least_item_shape(input) : all.at(input.name), random);
    inputs.emplace(input.name, input.is_sequence ? Array::of_list({array}) : array);
  }
  return inputs;
}

Benchmark benchmark(const Engine& engine, const Arrays& inputs) {
  const Arrays on_host = host_inputs(engine, inputs);
  return {.back_to_back = time_back_to_back(engine, on_host), .from_host = time_from_host(engine, on_host)};
}

}  // namespace ingot
