#include "passes/recognize/score_path.hpp"

#include <algorithm>
#include <cmath>

#include "ops/matmul.hpp"
#include "ops/movement.hpp"
#include "ops/reduction.hpp"
#include "passes/recognize/patterns.hpp"

namespace ingot {
namespace {

using Kind = ScoreLink::Kind;
using Path = std::vector<ScoreLink>;

constexpr int max_links = 24;
/// A select only hides a key if its number lies below every score.
constexpr double highest_mask = -1e9;

/// The last axis of `from`, other than `taken`, that a reshape keeps whole as `axis` of `to`. Otherwise -1.
int64_t axis_before_reshape(const Shape& from, const Shape& to, int64_t axis, int64_t taken) {
  const Dim outer = element_count(std::span(to).first(axis));
  const Dim inner = element_count(std::span(to).subspan(axis + 1));
  for (int64_t i = std::ssize(from); i-- > 0;) {
    if (i == taken) continue;
    // Any two of these imply the third, though its sizes may go by other names.
    const std::array agree = {element_count(std::span(from).first(i)) == outer, from[i] == to[axis],
                              element_count(std::span(from).subspan(i + 1)) == inner};
    if (std::ranges::count(agree, true) >= 2 || (from[i] == 1 && to[axis] == 1)) return i;
  }
  return -1;
}

std::optional<ScoreAxes> axes_before(Value x, ScoreAxes axes) {
  if (const auto* op = x.made_by<Transpose>()) return ScoreAxes{op->perm[axes.query], op->perm[axes.key]};
  if (!x.made_by<Reshape>()) return axes;
  const int64_t key = axis_before_reshape(x.operand(0).shape(), x.shape(), axes.key, -1);
  const int64_t query = axis_before_reshape(x.operand(0).shape(), x.shape(), axes.query, key);
  return std::min(query, key) < 0 ? std::nullopt : std::optional(ScoreAxes{query, key});
}

bool is_move(Value x) { return is_view(x) && !x.made_by<Slice>(); }

/// Flags, and whether they are negated, under their broadcasts and casts.
using Condition = std::pair<Value, bool>;

Condition condition_of(Value x, bool is_negated = false) {
  if (applies(x, Fn::logical_not)) return condition_of(x.operand(0), !is_negated);
  const bool keeps_flags = x.made_by<Broadcast>() || (x.made_by<Cast>() && x.operand(0).dtype() == DType::boolean);
  return keeps_flags ? condition_of(x.operand(0), is_negated) : Condition(x, is_negated);
}

Condition hidden_keys(const ScoreLink& link) { return condition_of(link.other, !link.hides_where_set); }

/// Reads x as a choice between a tensor and a number: a select, a product with flags, or tf2onnx's sum of two of those.
std::optional<ScoreLink> choice_of(Value x, Kind kind) {
  for (size_t i = 0; i < 2; ++i) {
    if (const auto number = applies(x, Fn::select) ? uniform_number(x.operand(2 - i)) : std::nullopt) {
      return ScoreLink{kind, x.operand(1 + i), x.operand(0), *number, i == 1};
    }
    if (applies(x, Fn::mul) && condition_of(x.operand(i)).first.dtype() == DType::boolean) {
      return ScoreLink{kind, x.operand(1 - i), x.operand(i), 0, false};
    }
    if (!applies(x, Fn::add) || !applies(x.operand(i), Fn::mul)) continue;
    auto choice = choice_of(x.operand(i), kind);
    const auto filler = with_number(condition_of(x.operand(1 - i)).first, Fn::mul);
    if (choice && filler && std::isfinite(filler->number) && condition_of(filler->value) == hidden_keys(*choice)) {
      choice->number = filler->number;
      return choice;
    }
  }
  return std::nullopt;
}

Path links_after_softmax(Value x, ScoreAxes axes) {
  if (is_move(x)) return {{Kind::move, x.operand(0)}};
  if (unrounded(x) != x) return {{Kind::round, unrounded(x)}};
  if (const auto* op = x.made_by<Softmax>(); op && op->axis == axes.key) return {{Kind::softmax, x.operand(0)}};
  auto choice = choice_of(x, Kind::remask);
  if (!choice || choice->number != 0) return {};
  const auto [test, is_negated] = hidden_keys(*choice);
  if (is_negated && applies(test, Fn::equal) && test.node->inputs == Values(2, choice->scores))
    choice->kind = Kind::guard;
  return {*choice};
}

Path links_before_softmax(Value x, ScoreAxes axes) {
  if (is_move(x)) return {{Kind::move, x.operand(0)}};
  if (const auto scaled = with_factor(x)) return {{Kind::scale, scaled->value, {}, scaled->number}};
  if (const auto floor = with_number(x, Fn::max); floor && floor->number <= swallowing_bias) {
    return {{Kind::floor, floor->value, {}, floor->number}};
  }
  if (const auto choice = choice_of(x, Kind::mask); choice && choice->number <= highest_mask) return {*choice};
  Path links;
  for (const size_t i : {0, 1}) {
    if (applies(x, Fn::add) || (applies(x, Fn::sub) && i == 0))
      links.push_back({Kind::bias, x.operand(i), x.operand(1 - i)});
    if ((applies(x, Fn::mul) || (applies(x, Fn::div) && i == 0)) && x.operand(1 - i).shape()[axes.key] == 1) {
      links.push_back({Kind::weigh, x.operand(i), x.operand(1 - i)});
    }
  }
  return links;
}

bool is_product_of_queries_and_keys(Value x, ScoreAxes axes) {
  if (!x.made_by<MatMul>() || x.made_by<MatMul>()->widens) return false;
  const int64_t rows = std::ssize(x.shape()) - 2;
  return std::min(axes.query, axes.key) == rows && !constant_of(x.operand(axes.key - rows));
}

/// `uses` is how often the link after `x` reads it.
Path trace(const Match& m, Value x, ScoreAxes axes, bool is_weights, size_t uses, int length) {
  const auto count = m.use_counts.find(x);
  if (length > max_links || (count != m.use_counts.end() && count->second > uses)) return {};
  if (!is_weights && is_product_of_queries_and_keys(x, axes))
    return {{.kind = Kind::product, .value = x, .axes = axes}};
  const auto inner = axes_before(x, axes);
  if (!inner) return {};
  for (ScoreLink link : is_weights ? links_after_softmax(x, axes) : links_before_softmax(x, axes)) {
    // Repeating a weight along the keys is not repeating its score.
    if (is_weights && !x.made_by<Reshape>() && link.scores.shape()[inner->key] != x.shape()[axes.key]) continue;
    const bool stays_weights = is_weights && link.kind != Kind::softmax;
    Path path = trace(m, link.scores, *inner, stays_weights, link.kind == Kind::guard ? 3 : 1, length + 1);
    if (path.empty()) continue;
    link.value = x;
    link.axes = axes;
    path.push_back(link);
    return path;
  }
  return {};
}

/// Gives each mask a number that swallows the scores, and tells whether an Attention then computes the same.
bool fit_to_one_bias(Path& path) {
  const auto changes_scores = [](const ScoreLink& link) { return link.kind > Kind::move && link.kind < Kind::softmax; };
  const auto adds_bias = [](const ScoreLink& link) { return link.kind >= Kind::bias && link.kind < Kind::softmax; };
  for (auto link = path.begin(); link != path.end(); ++link) {
    const bool follows_bias = std::any_of(path.begin(), link, adds_bias);
    if (link->kind == Kind::weigh && follows_bias) return false;
    if (link->kind == Kind::mask && link->number > swallowing_bias) {
      if (follows_bias || std::any_of(link + 1, path.end(), changes_scores)) return false;
      link->number = swallowing_bias;
    }
    if (link->kind != Kind::remask) continue;
    // It only changes the rows in which every key is hidden.
    ScoreLink& mask = link[-2];
    if (link[-1].kind != Kind::softmax || mask.kind != Kind::mask || hidden_keys(mask) != hidden_keys(*link) ||
        !std::isfinite(mask.number) || std::any_of(path.begin(), link - 2, adds_bias)) {
      return false;
    }
    mask.number = -HUGE_VAL;
  }
  return true;
}

}  // namespace

Ints ScoreAxes::order(size_t rank) const {
  Ints axes = first_integers(rank);
  std::erase_if(axes, [&](int64_t axis) { return axis == query || axis == key; });
  axes.insert(axes.end(), {query, key});
  return axes;
}

Path trace_scores(const Match& m, Value weights, ScoreAxes axes) {
  if (element_count(weights.shape()) == 0) return {};
  Path path = trace(m, weights, axes, true, 1, 0);
  return fit_to_one_bias(path) ? path : Path();
}

}  // namespace ingot
