// Write a graph once, and check it against the reference evaluator on every backend and precision.
//
// Each case becomes one test in a suite for each backend and precision, such as cpu_fp32 and cuda_fp16. Without a GPU
// the CUDA suites are skipped, unless INGOT_REQUIRE_GPU is set: then they fail.
#pragma once

#include <gtest/gtest.h>

#include <random>

#include "backend/common/program.hpp"
#include "ops/builder.hpp"

namespace ingot::test {

struct Target {
  const char* name;
  bool on_gpu;
  Precision precision;
};

/// Where seeded numbers are drawn from. Integers take the whole numbers in it, both ends included.
struct Interval {
  double low = -1;
  double high = 1;
};

struct Run {
  std::vector<StepReport> steps;

  size_t step_count() const { return steps.size(); }
};

class Case {
 public:
  explicit Case(const Target& chosen) : target(chosen), b(graph_) {}

  /// A size that takes each of `values`, in every combination with the other symbols. The last one is tuned for.
  Dim symbol(const std::string& name, Ints values);
  /// Tunes for another size, such as one too large for the reference, to reach the tactics that suit it.
  void tune_for(const std::string& symbol, int64_t value) { tuned_sizes_[symbol] = value; }
  /// An input with new seeded elements in each run.
  Value input(Shape shape, DType dtype = DType::f32, Interval interval = {});
  /// An input with these elements in each run.
  Value input_holding(const Tensor& tensor);
  Value weight(const Ints& shape, DType dtype = DType::f32, Interval interval = {});
  Tensor random_tensor(const Ints& shape, DType dtype = DType::f32, Interval interval = {});

  /// Compiles once for each tactic, and compares at every size. Each size runs twice, with new data at new addresses.
  Run matches_reference(const Values& outputs);
  Run matches_reference(Value output) { return matches_reference(Values{output}); }

  // The parts of that, for cases that call the program in their own way.
  std::unique_ptr<Program> compile(const Values& outputs);
  Tensors random_inputs(const Bindings& bindings);
  void expect_reference_results(Executor& executor, const Tensors& inputs, const Bindings& bindings) const;
  /// Runs on guarded buffers, and checks that nothing but the outputs was written.
  Tensors execute(Executor& executor, const Tensors& inputs, const Bindings& bindings) const;

 private:
  struct Example {
    Bindings bindings;
    Tensors inputs;
    Tensors outputs;
  };

  Example example_of(const Tensors& inputs, const Bindings& bindings) const;
  void expect_results(Executor& executor, const Example& example) const;
  CompileOptions options() const;
  std::vector<Bindings> all_sizes() const;

  Graph graph_;
  std::map<std::string, Ints> symbols_;
  Bindings tuned_sizes_;
  std::vector<std::function<Tensor(const Bindings&)>> input_makers_;
  std::mt19937_64 random_{1};

 public:
  const Target target;
  Builder b;
};

/// Registers a case for every target. Returns true, so that it can initialise a static variable.
bool add_case(const std::string& name, const std::function<void(Case&)>& body, const char* file = __builtin_FILE(),
              int line = __builtin_LINE());

/// Registers `body` for each row of a table, as `prefix` followed by the row's `name`.
template <class Row>
bool add_cases(const std::string& prefix, const std::vector<Row>& rows, void (*body)(Case&, const Row&),
               const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  for (const Row& row : rows) add_case(format("{}_{}", prefix, row.name), [=](Case& t) { body(t, row); }, file, line);
  return true;
}

}  // namespace ingot::test

#define BACKEND_TEST(name)                                          \
  void name(Case& t);                                               \
  [[maybe_unused]] const bool name##_added = add_case(#name, name); \
  void name(Case& t)
