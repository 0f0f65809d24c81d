#include "import/onnx/branches.hpp"

#include <algorithm>
#include <array>

#include "ops/control_flow.hpp"
#include "ops/sources.hpp"

namespace ingot::onnx {
namespace {

using Kind = Datum::Kind;

/// Two shapes of different lengths are kept apart like the tensors that they describe, so that they can still size one.
bool are_shapes_of_different_ranks(const Datum& a, const Datum& b) {
  const auto is_shape = [](const Datum& x) {
    return x.kind == Kind::tensor && x.value.rank() == 1 && is_integer(x.value.dtype()) &&
           x.value.shape()[0].constant().value_or(max_extent) <= int64_t{max_rank};
  };
  return is_shape(a) && is_shape(b) && a.value.shape() != b.value.shape();
}

/// Builds both branches, and then makes their results agree.
class Merger {
 public:
  Merger(Builder& b, Value condition, bool is_fork) : b_(b), condition_(condition), is_fork_(is_fork) {}

  void import(size_t side, const Branch& fill) {
    b_.inside(graphs_[side], [&] { results_[side] = fill(); });
  }

  Data merge() && {
    require(results_[0].size() == results_[1].size(), "one branch gives {} results and the other {}",
            results_[0].size(), results_[1].size());
    Data merged(results_[0].size());
    for (size_t i = 0; i < merged.size(); ++i) merge(results_[0][i], results_[1][i], merged[i]);
    if (targets_.empty() && graphs_[0].nodes().empty() && graphs_[1].nodes().empty()) return merged;
    const Values values = join_branches(b_, condition_, graphs_[0], graphs_[1]);
    for (size_t i = 0; i < values.size(); ++i) *targets_[i] = values[i];
    return merged;
  }

 private:
  void merge(const Datum& first, const Datum& second, Datum& merged) {
    const bool is_plain = first.kind == Kind::tensor || first.kind == Kind::container;
    const auto form = is_plain ? common_form(form_of(first), second) : std::nullopt;
    if (!form || (is_fork_ && are_shapes_of_different_ranks(first, second))) {
      merged = {Kind::either, condition_, {first, second}};
      for (const size_t side : {0, 1}) bring_out(side, merged.parts[side]);
      return;
    }
    merged = unpacked({}, *form);
    add_result(0, [&] { return packed(b_, first, *form); });
    add_result(1, [&] { return packed(b_, second, *form); });
    targets_.push_back(&merged.value);
  }

  void add_result(size_t side, const std::function<Value()>& make) {
    b_.inside(graphs_[side], [&] { graphs_[side].outputs.push_back(make()); });
  }

  /// Makes what only one branch computes usable after both. The other gives a blank, which nothing reads.
  void bring_out(size_t side, Datum& x) {
    for (Datum& part : x.parts) bring_out(side, part);
    if (x.kind == Kind::container) x.form = common_form(x.form, x).value_or(x.form);
    const auto makes_it = [&](const auto& node) { return node.get() == x.value.node; };
    if (std::ranges::none_of(graphs_[side].nodes(), makes_it)) return;
    if (const auto* known = x.value.made_by<Symbolic>();
        known && std::ranges::none_of(known->elements, depends_on_data)) {
      x.value = b_.emit(*known, {});
      return;
    }
    add_result(side, [&] { return x.value; });
    add_result(1 - side, [&] { return blank(x.value.type()); });
    targets_.push_back(&x.value);
  }

  Value blank(Type type) {
    if (type.dtype == DType::list) return packed(b_, sequence_of({}), {});
    // A size that the other branch checks may be negative in this one.
    for (Dim& size : type.shape) size = depends_on_data(size) ? 0 : max(size, 0);
    return b_.broadcast_to(b_.constant(Tensor(type.dtype, {})), type.shape);
  }

  Builder& b_;
  Value condition_;
  bool is_fork_;
  std::array<Graph, 2> graphs_;
  std::array<Data, 2> results_;
  std::vector<Value*> targets_;  ///< Where each result of the branches goes.
};

}  // namespace

Data branch(Builder& b, Value condition, const Branch& then_branch, const Branch& else_branch) {
  condition = b.reshape(condition, {});
  if (const auto truth = scalar_of(condition)) return *truth != 0 ? then_branch() : else_branch();
  Merger merger(b, condition, false);
  merger.import(0, then_branch);
  merger.import(1, else_branch);
  return std::move(merger).merge();
}

Data fork(Builder& b, Value condition, const Branch& if_true, const Branch& if_false) {
  if (const auto truth = scalar_of(condition)) return *truth != 0 ? if_true() : if_false();
  Merger merger(b, condition, true);
  const auto rule_out = [&](bool truth, const Error& failure) {
    const Dim holds = b.count_of(b.cast(condition, DType::i64));
    b.checks.non_negative(truth ? -holds : holds - 1, failure.diagnosis().cause, {});
    return truth ? if_false() : if_true();
  };
  for (const bool truth : {true, false}) {
    try {
      merger.import(truth ? 0 : 1, truth ? if_true : if_false);
    } catch (const Error& failure) {
      return rule_out(truth, failure);
    }
  }
  return std::move(merger).merge();
}

Data for_each_reading(Builder& b, const Datum& x, const std::function<Data(const Datum&)>& use) {
  if (x.kind != Kind::either) return use(x);
  return fork(
      b, x.value, [&] { return for_each_reading(b, x.parts[0], use); },
      [&] { return for_each_reading(b, x.parts[1], use); });
}

}  // namespace ingot::onnx
