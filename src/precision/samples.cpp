#include "precision/samples.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "ir/evaluate.hpp"
#include "precision/comparison.hpp"
#include "precision/probes.hpp"
#include "precision/rows.hpp"
#include "runtime/arguments.hpp"

namespace ingot::precision {
namespace {

/// Minus infinity may be a mask.
void require_numbers(const Arrays& inputs) {
  for (const auto& [name, array] : inputs) {
    if (!is_float(array.dtype())) continue;
    for (const double value : view_of(array).to_vector<double>()) {
      if (value < std::numeric_limits<double>::infinity()) continue;
      throw Error({.where = format("input '{}'", name),
                   .cause = format("it holds {}", std::isnan(value) ? "NaN" : "infinity"),
                   .fix = "leave this sample out, or repair what prepares it"});
    }
  }
}

bool is_all_zeros(const Arrays& inputs) {
  return std::ranges::all_of(inputs, [](const auto& input) {
    return is_numeric(input.second.dtype()) &&
           std::ranges::all_of(view_of(input.second).template to_vector<double>(), [](double x) { return x == 0; });
  });
}

/// The size of the first axis of all inputs, if the model fixes it.
std::optional<int64_t> fixed_batch(const Model& model) {
  std::optional<int64_t> size;
  for (const Value& input : model.graph.parameters()) {
    if (input.rank() == 0 || !input.shape().front().is_constant()) continue;
    if (size && size != input.shape().front().value()) return std::nullopt;
    size = input.shape().front().value();
  }
  return size == 0 ? std::nullopt : size;
}

class Regrouper {
 public:
  Regrouper(const Model& model, const std::vector<TensorInfo>& inputs, int threads,
            const std::function<void(const Arrays&)>& visit)
      : model_(model), engine_inputs_(inputs), threads_(threads), visit_(visit), fixed_batch_(fixed_batch(model)) {}

  void add(const Batch& batch) {
    file_ = batch.file;
    const int64_t first = seen_;
    Arrays inputs = batch.arrays;
    const bool has_only_tensors = std::ranges::none_of(
        engine_inputs_, [](const TensorInfo& input) { return input.is_sequence || input.is_optional; });
    if (has_only_tensors) placed(first, row_count(inputs).value_or(1), [&] { inputs = conformed(batch); });
    const std::optional<int64_t> rows = has_only_tensors ? row_count(inputs) : std::nullopt;
    seen_ += rows.value_or(1);
    for (int64_t row = 0; row < rows.value_or(1); ++row)
      placed(first + row, 1, [&] { require_numbers(rows ? row_of(inputs, row) : inputs); });
    if (rows == 0) return;
    if (rows && fixed_batch_) {
      for (int64_t row = 0; row < *rows; ++row) add_row(row_of(inputs, row), first + row);
    } else if (rows > 1 && rows_are_independent(inputs)) {
      call_apart(inputs, first, *rows);
    } else {
      call(inputs, first, rows.value_or(1));
    }
  }

  void finish() {
    if (!waiting_.empty()) call_waiting(seen_);
    if (seen_ == 0) {
      throw Error({.where = "the calibration data",
                   .cause = "it gave no samples",
                   .fix = "check that a generator is not used up, and that its batch size is no larger than the data"});
    }
    if (saw_only_zeros_) {
      throw Error({.where = "the calibration data",
                   .cause = "every sample is all zeros, which says nothing about ranges",
                   .fix = "calibrate on real inputs"});
    }
  }

 private:
  /// Places an error from `work` at these samples, which count from 0.
  void placed(int64_t first, int64_t count, const std::function<void()>& work) const {
    try {
      work();
    } catch (const Error& error) {
      Diagnosis diagnosis = error.diagnosis();
      std::string where = count <= 1 ? format("calibration sample {}", first)
                                     : format("calibration samples {} to {}", first, first + count - 1);
      if (!file_.empty()) where += format(" (from '{}')", file_);
      diagnosis.where = diagnosis.where.empty() ? where : format("{}, {}", where, diagnosis.where);
      throw Error(diagnosis);
    }
  }

  /// A file may hold a sample without its batch axis, or a row of a stack of whole calls.
  static Array with_rank(const Array& array, const Shape& wanted) {
    Sizes shape = array.shape();
    if (shape.size() == wanted.size() + 1 && shape.front() == 1) {
      shape.erase(shape.begin());
    } else if (shape.size() + 1 == wanted.size()) {
      shape.insert(shape.begin(), 1);
    }
    const auto fits = [](int64_t size, const Dim& dim) { return dim.constant().value_or(size) == size; };
    const auto beyond_batch = std::views::drop(1);
    return std::ranges::equal(shape | beyond_batch, wanted | beyond_batch, fits) ? reshaped(array, shape) : array;
  }

  Arrays conformed(const Batch& batch) const {
    Arrays named = batch.arrays;
    if (named.size() == 1 && named.contains("")) {
      if (engine_inputs_.size() != 1) {
        throw Error(
            {.cause = format("it is one array without a name, and the model has {} inputs", engine_inputs_.size()),
             .fix = "give the arrays by the inputs' names, in a dictionary or an .npz file"});
      }
      named = {{engine_inputs_.front().name, named.at("")}};
    }
    const std::vector<Array> ordered = conform_inputs(engine_inputs_, named);
    for (size_t i = 0; i < ordered.size(); ++i) {
      named.at(engine_inputs_[i].name) =
          batch.file.empty() ? ordered[i] : with_rank(ordered[i], model_.graph.parameters()[i].shape());
    }
    std::vector<Ints> shapes;
    const bool regroups = fixed_batch_ && row_count(named);
    for (const TensorInfo& input : engine_inputs_) {
      Ints& shape = shapes.emplace_back(named.at(input.name).shape());
      if (regroups && !shape.empty() && shape.size() == input.shape.size()) shape.front() = *fixed_batch_;
    }
    bind_shapes(model_, shapes);
    return named;
  }

  /// The first axis may be time, or the model may compare its samples. Two rows are tried together and apart.
  bool rows_are_independent(const Arrays& inputs) {
    if (are_independent_) return *are_independent_;
    const Engine engine = cpu_engine(with_graph(model_, with_outputs(model_.graph, model_.graph.outputs)), threads_);
    const std::vector<Arrays> rows = {row_of(inputs, 0), row_of(inputs, 1)};
    try {
      const Arrays together = engine.run(joined(rows));
      const Arrays alone = engine.run(rows.back());
      constexpr double rounding = 1e-3;
      are_independent_ = row_count(together) == 2 && row_count(alone) == 1 && !engine.has_state() &&
                         Comparison::largest_error(row_of(together, 1), alone) < rounding;
    } catch (const Error&) {
      are_independent_ = false;
    }
    return *are_independent_;
  }

  /// A model may refuse a sample alone that it takes among others, as a recurrent layer does an empty text.
  void call_apart(const Arrays& inputs, int64_t first, int64_t rows) {
    try {
      for (int64_t row = 0; row < rows; ++row) call(row_of(inputs, row), first + row, 1);
    } catch (const Error& of_one_row) {
      try {
        call(inputs, first, rows);
      } catch (const Error&) {
        throw Error(of_one_row.diagnosis());
      }
    }
  }

  void add_row(const Arrays& row, int64_t number) {
    const auto same_shape = [](const auto& a, const auto& b) { return a.second.shape() == b.second.shape(); };
    if (!waiting_.empty() && !std::ranges::equal(row, waiting_.front(), same_shape)) call_waiting(number);
    waiting_.push_back(joined({&row, 1}));
    if (std::ssize(waiting_) == fixed_batch_) call_waiting(number + 1);
  }

  /// Too few samples for the model's batch are repeated.
  void call_waiting(int64_t end) {
    const int64_t count = std::ssize(waiting_);
    while (std::ssize(waiting_) < fixed_batch_) waiting_.push_back(Arrays(waiting_[waiting_.size() - count]));
    call(joined(std::exchange(waiting_, {})), end - count, count);
  }

  void call(const Arrays& inputs, int64_t first, int64_t count) {
    saw_only_zeros_ = saw_only_zeros_ && is_all_zeros(inputs);
    placed(first, count, [&] { visit_(inputs); });
  }

  const Model& model_;
  const std::vector<TensorInfo>& engine_inputs_;
  int threads_;
  const std::function<void(const Arrays&)>& visit_;
  std::optional<int64_t> fixed_batch_;
  std::optional<bool> are_independent_;
  std::vector<Arrays> waiting_;
  std::string file_;
  int64_t seen_ = 0;
  bool saw_only_zeros_ = !model_.input_names.empty();
};

}  // namespace

bool has_ranks_of(const Model& model, const Arrays& arrays) {
  for (size_t i = 0; i < model.input_names.size(); ++i) {
    const auto found = arrays.contains("") ? arrays.begin() : arrays.find(model.input_names[i]);
    if (found == arrays.end() || found->second.shape().size() != model.graph.parameters()[i].rank()) return false;
  }
  return true;
}

void for_each_call(Batches& batches, const Model& model, const std::vector<TensorInfo>& inputs, int threads,
                   const std::function<void(const Arrays&)>& visit) {
  Regrouper regrouper(model, inputs, threads, visit);
  while (const std::optional<Batch> batch = batches.next()) regrouper.add(*batch);
  regrouper.finish();
}

}  // namespace ingot::precision
