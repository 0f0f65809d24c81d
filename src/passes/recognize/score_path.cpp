#include "passes/recognize/score_path.hpp"

#include <algorithm>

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
  const Dim inner = element_count(std::span(to).subspan(axis + 1));
  for (int64_t i = std::ssize(from); i-- > 0;) {
    if (i != taken && from[i] == to[axis] && (from[i] == 1 || element_count(std::span(from).subspan(i + 1)) == inner)) {
      return i;
    }
  }
  return -1;
}

/// For select(x == x, x, 0) or its opposite, which operand x is.
std::optional<size_t> guarded_operand(Value select) {
  const bool is_negated = applies(select.operand(0), Fn::logical_not);
  const Value test = is_negated ? select.operand(0).operand(0) : select.operand(0);
  const size_t kept = is_negated ? 2 : 1;
  const Value x = select.operand(kept);
  const bool is_guard =
      applies(test, Fn::equal) && test.node->inputs == Values{x, x} && uniform_number(select.operand(3 - kept)) == 0.0;
  return is_guard ? std::optional(kept) : std::nullopt;
}

class Tracer {
 public:
  explicit Tracer(const Match& m) : m_(m) {}

  /// `uses` is how often the link after `x` reads it.
  Path trace(Value x, ScoreAxes axes, bool is_weights, size_t uses, int length) const {
    const auto count = m_.use_counts.find(x);
    if (length > max_links || (count != m_.use_counts.end() && count->second > uses)) return {};
    if (!is_weights && is_product_of_two_inputs(x, axes)) return {{Kind::product, x, axes}};
    for (const ScoreLink& link : is_weights ? links_after_softmax(x, axes) : links_before_softmax(x, axes)) {
      const auto inner_axes = axes_of_operand(link);
      if (!inner_axes) continue;
      const Value inner = link.kind == Kind::round ? unrounded(x) : x.operand(link.operand);
      // Repeating a weight along the keys is not repeating its score.
      if (is_weights && inner.shape()[inner_axes->key] != x.shape()[axes.key]) continue;
      Path path = trace(inner, *inner_axes, is_weights && link.kind != Kind::softmax, link.kind == Kind::guard ? 3 : 1,
                        length + 1);
      if (path.empty()) continue;
      path.push_back(link);
      return path;
    }
    return {};
  }

 private:
  static bool is_product_of_two_inputs(Value x, ScoreAxes axes) {
    if (!x.made_by<MatMul>() || x.made_by<MatMul>()->widens) return false;
    const int64_t rows = std::ssize(x.shape()) - 2;
    return std::min(axes.query, axes.key) == rows && !constant_of(x.operand(axes.key - rows));
  }

  static bool is_move(Value x) { return is_view(x) && !x.made_by<Slice>(); }

  static std::optional<ScoreAxes> axes_of_operand(const ScoreLink& link) {
    const auto [query, key] = link.axes;
    if (const auto* op = link.value.made_by<Transpose>()) return ScoreAxes{op->perm[query], op->perm[key]};
    if (!link.value.made_by<Reshape>()) return link.axes;
    const Shape& from = link.value.operand(0).shape();
    const int64_t inner_key = axis_before_reshape(from, link.value.shape(), key, -1);
    const int64_t inner_query = axis_before_reshape(from, link.value.shape(), query, inner_key);
    return std::min(inner_query, inner_key) < 0 ? std::nullopt : std::optional(ScoreAxes{inner_query, inner_key});
  }

  static Path links_after_softmax(Value x, ScoreAxes axes) {
    if (is_move(x)) return {{Kind::move, x, axes}};
    if (unrounded(x) != x) return {{Kind::round, x, axes}};
    if (const auto* op = x.made_by<Softmax>(); op && op->axis == axes.key) return {{Kind::softmax, x, axes}};
    if (const auto kept = applies(x, Fn::select) ? guarded_operand(x) : std::nullopt)
      return {{Kind::guard, x, axes, *kept}};
    return {};
  }

  static Path links_before_softmax(Value x, ScoreAxes axes) {
    if (is_move(x)) return {{Kind::move, x, axes}};
    if (const auto scaled = with_factor(x)) return {{Kind::scale, x, axes, scaled->value == x.operand(0) ? 0U : 1U}};
    Path links;
    for (size_t i = 0; x.made_by<Map>() && x.node->inputs.size() > 1 && i < 2; ++i) {
      const size_t first = applies(x, Fn::select) ? 1 : 0;
      const Value other = x.operand(first + 1 - i);
      const double number = uniform_number(other).value_or(0);
      const auto add_if = [&](bool holds, Kind kind) {
        if (holds) links.push_back({kind, x, axes, first + i});
      };
      add_if(applies(x, Fn::add) || (applies(x, Fn::sub) && i == 0), Kind::bias);
      add_if((applies(x, Fn::mul) || (applies(x, Fn::div) && i == 0)) && other.shape()[axes.key] == 1, Kind::weigh);
      add_if(applies(x, Fn::select) && number <= highest_mask, Kind::mask);
      add_if(applies(x, Fn::max) && number <= swallowing_bias, Kind::floor);
    }
    return links;
  }

  const Match& m_;
};

/// Whether every link has an exact counterpart in an Attention, given the others.
bool fits_one_bias(const Path& path) {
  const auto changes_scores = [](const ScoreLink& link) { return link.kind > Kind::move && link.kind < Kind::softmax; };
  const auto adds_bias = [&](const ScoreLink& link) { return link.kind >= Kind::bias && link.kind < Kind::softmax; };
  for (auto link = path.begin(); link != path.end(); ++link) {
    const bool follows_bias = std::any_of(path.begin(), link, adds_bias);
    if (link->kind == Kind::weigh && follows_bias) return false;
    // A mask that would not swallow the scores is lowered until it does, which any other bias could tell.
    const bool is_lowered =
        link->kind == Kind::mask && uniform_number(link->value.operand(3 - link->operand)) > swallowing_bias;
    if (is_lowered && (follows_bias || std::any_of(link + 1, path.end(), changes_scores))) return false;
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
  const Path path = Tracer(m).trace(weights, axes, true, 1, 0);
  return fits_one_bias(path) ? path : Path();
}

}  // namespace ingot
