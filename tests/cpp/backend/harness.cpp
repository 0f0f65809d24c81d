#include "backend/harness.hpp"

#include <cmath>
#include <cstdlib>

#include "backend/comparison.hpp"

#include "backend/cuda/compile.hpp"
#include "backend/cuda/device.hpp"
#include "backend/guarded_buffer.hpp"
#include "flow/partition.hpp"
#include "flow/program.hpp"
#include "ir/evaluate.hpp"
#include "passes/simplify.hpp"

namespace ingot::test {
namespace {

constexpr auto targets = std::to_array<Target>({{"cpu_fp32", false, Precision::fp32},
                                                {"cpu_tf32", false, Precision::tf32},
                                                {"cpu_fp16", false, Precision::fp16},
                                                {"cpu_bf16", false, Precision::bf16},
                                                {"cuda_fp32", true, Precision::fp32},
                                                {"cuda_tf32", true, Precision::tf32},
                                                {"cuda_fp16", true, Precision::fp16},
                                                {"cuda_bf16", true, Precision::bf16}});

/// The same on every machine, and a divisor of few sizes.
constexpr int cpu_threads = 3;

const std::optional<std::string>& why_no_gpu() {
  static const std::optional<std::string> reason = [] {
    cuda::add_library_folder(INGOT_NVRTC_FOLDER);
    return cuda::why_unusable(0);
  }();
  return reason;
}

/// The results' sizes may depend on the data, so the interpreter makes their buffers.
Tensors interpret(flow::Executor& interpreter, const Tensors& inputs, const Bindings& bindings, void* stream) {
  std::vector<flow::Placed> placed;
  for (const Tensor& input : inputs) placed.push_back({input});
  Tensors results;
  for (const auto& [tensor, on_gpu] : interpreter.run(placed, bindings, stream)) {
    results.push_back(on_gpu ? Tensor(tensor.dtype(), tensor.shape()) : tensor);
    if (on_gpu) cuda::copy(0, results.back().data(), tensor.data(), tensor.bytes().size(), stream);
  }
  interpreter.synchronize(stream);
  return results;
}

class CaseRunner : public testing::Test {
 public:
  CaseRunner(const Target& target, std::function<void(Case&)> body) : target_(target), body_(std::move(body)) {}

  void TestBody() override {
    if (target_.on_gpu && why_no_gpu()) {
      ASSERT_EQ(std::getenv("INGOT_REQUIRE_GPU"), nullptr) << *why_no_gpu();
      GTEST_SKIP() << *why_no_gpu();
    }
    Case t(target_);
    body_(t);
  }

 private:
  Target target_;
  std::function<void(Case&)> body_;
};

}  // namespace

bool add_case(const std::string& name, const std::function<void(Case&)>& body, const char* file, int line) {
  for (const Target& target : targets) {
    testing::RegisterTest(target.name, name.c_str(), nullptr, nullptr, file, line,
                          [=] { return new CaseRunner(target, body); });
  }
  return true;
}

Dim Case::symbol(const std::string& name, Ints values) {
  symbols_[name] = std::move(values);
  return Dim::symbol(name);
}

Tensor Case::random_tensor(const Ints& shape, DType dtype, Interval interval) {
  if (dtype == DType::boolean) interval = {0, 1};
  const bool is_whole = !is_float(dtype);
  std::uniform_real_distribution<double> draw(interval.low, interval.high + (is_whole ? 1 : 0));
  Tensor numbers(DType::f64, shape);
  std::generate_n(numbers.data<double>(), numbers.size(),
                  [&] { return is_whole ? std::floor(draw(random_)) : draw(random_); });
  return numbers.cast(dtype);
}

Value Case::input(Shape shape, DType dtype, Interval interval) {
  input_makers_.emplace_back(
      [=, this](const Bindings& bindings) { return random_tensor(evaluate(shape, bindings), dtype, interval); });
  return b.parameter({dtype, std::move(shape)});
}

Value Case::input_holding(const Tensor& tensor) {
  input_makers_.emplace_back([=](const Bindings& /*bindings*/) { return tensor; });
  return b.parameter(tensor.type());
}

Value Case::weight(const Ints& shape, DType dtype, Interval interval) {
  return b.constant(random_tensor(shape, dtype, interval));
}

std::vector<Bindings> Case::all_sizes() const {
  std::vector<Bindings> combinations(1);
  for (const auto& [name, values] : symbols_) {
    for (Bindings bindings : std::exchange(combinations, {})) {
      for (const int64_t value : values) {
        bindings[name] = value;
        combinations.push_back(bindings);
      }
    }
  }
  return combinations;
}

CompileOptions Case::options() const {
  Bindings profile = tuned_sizes_;
  profile.merge(all_sizes().back());
  return {.precision = target.precision, .profiles = {profile}, .threads = cpu_threads};
}

std::unique_ptr<Program> Case::compile(const Values& outputs) {
  graph_.outputs = outputs;
  b.finish_checks();
  return flow::compile(simplify(graph_), options(), target.on_gpu);
}

Tensors Case::random_inputs(const Bindings& bindings) {
  Tensors inputs;
  for (const auto& make : input_makers_) inputs.push_back(make(bindings));
  return inputs;
}

Tensors Case::execute(Executor& executor, const Tensors& inputs, const Bindings& bindings) const {
  for (const Check& check : b.checks.pending) check.enforce(bindings);
  const std::shared_ptr<void> stream = target.on_gpu ? cuda::create_stream(0) : nullptr;
  if (auto* interpreter = dynamic_cast<flow::Executor*>(&executor))
    return interpret(*interpreter, inputs, bindings, stream.get());
  std::vector<GuardedBuffer> input_buffers;
  std::vector<GuardedBuffer> output_buffers;
  std::vector<const void*> input_addresses;
  std::vector<void*> output_addresses;
  for (const Tensor& input : inputs) {
    input_addresses.push_back(input_buffers.emplace_back(input, stream.get()).address());
  }
  for (const Value& output : graph_.outputs) {
    const Tensor poison = poisoned(output.dtype(), evaluate(output.shape(), bindings));
    output_addresses.push_back(output_buffers.emplace_back(poison, stream.get()).address());
  }

  executor.enqueue({bindings, input_addresses, output_addresses, stream.get()});
  executor.synchronize(stream.get());

  for (size_t i = 0; i < inputs.size(); ++i) {
    EXPECT_TRUE(input_buffers[i].read().bytes() == inputs[i].bytes()) << "input " << i << " was written";
  }
  Tensors outputs;
  for (const GuardedBuffer& buffer : output_buffers) outputs.push_back(buffer.read());
  return outputs;
}

Case::Example Case::example_of(const Tensors& inputs, const Bindings& bindings) const {
  return {bindings, inputs, evaluate(graph_, inputs, bindings)};
}

void Case::expect_results(Executor& executor, const Example& example) const {
  const Tensors actual = execute(executor, example.inputs, example.bindings);
  for (size_t i = 0; i < actual.size(); ++i) {
    EXPECT_TRUE(is_close(actual[i], example.outputs[i], target.precision))
        << format("output {} at sizes {}", i, example.bindings);
  }
}

void Case::expect_reference_results(Executor& executor, const Tensors& inputs, const Bindings& bindings) const {
  expect_results(executor, example_of(inputs, bindings));
}

Run Case::matches_reference(const Values& outputs) {
  graph_.outputs = outputs;
  // Timing would pick one tactic of many, and drop a wrong one without a word.
  std::vector<std::unique_ptr<Program>> programs;
  if (target.on_gpu && flow::has_only_kernels(graph_))
    programs = cuda::compile_every_tactic(simplify(graph_), options());
  programs.push_back(compile(outputs));

  std::vector<Example> examples;
  for (const Bindings& bindings : all_sizes()) {
    for (int run = 0; run < 2; ++run) examples.push_back(example_of(random_inputs(bindings), bindings));
  }
  for (const auto& program : programs) {
    std::string steps;
    for (const StepReport& step : program->steps()) steps += format("\n  {} as {}", step.ops, step.tactic);
    SCOPED_TRACE(steps);
    const std::unique_ptr<Executor> executor = program->executor();
    for (const Example& example : examples)
      EXPECT_NO_THROW(expect_results(*executor, example)) << format("{}", example.bindings);
  }
  return {programs.back()->steps()};
}

}  // namespace ingot::test
