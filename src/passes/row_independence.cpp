#include "passes/row_independence.hpp"

#include <algorithm>

#include "passes/row_roles.hpp"

namespace ingot {
namespace {

Shape leading_symbols(const Values& parameters) {
  Shape symbols;
  for (const Value& x : parameters) {
    const Atom* atom = x.rank() > 0 ? x.shape().front().atom() : nullptr;
    if (atom && atom->kind == Atom::Kind::symbol && std::ranges::count(symbols, x.shape().front()) == 0)
      symbols.push_back(x.shape().front());
  }
  return symbols;
}

/// The leading symbols that lead an output too, and those that checks tie to them.
Shape row_counts(const Graph& graph, std::span<const Check> checks) {
  const Shape candidates = leading_symbols(graph.parameters());
  Shape counts;
  const auto take_from = [&](const Dim& size) {
    for (const Dim& symbol : candidates) {
      if (size.depends_on(symbol) && std::ranges::count(counts, symbol) == 0) counts.push_back(symbol);
    }
  };
  for (const Value& y : graph.outputs) {
    if (y.rank() > 0) take_from(y.shape().front());
  }
  for (size_t i = 0; i < counts.size(); ++i) {
    for (const Check& check : checks) {
      if (check.margin.depends_on(counts[i])) take_from(check.margin);
    }
  }
  return counts;
}

std::string place_of(const std::string& source) { return source.empty() ? "an op" : source; }

std::string find_obstacle(const Graph& graph, std::span<const Check> checks, const Shape& counts) {
  const RowCount count(counts);
  const auto holds_rows = [&](Value x) {
    return count.axis_in(x.shape()) == size_t{0} && count.unified(x.shape().front()) == count.rows();
  };
  if (!std::ranges::all_of(graph.outputs, holds_rows)) return "an output's first axis is not that of the inputs";
  if (std::ranges::any_of(counts, [](const Dim& symbol) { return symbol.bounds().low > 1; }))
    return "the model needs several rows";
  RowRoles parameters;
  for (const Value& x : graph.parameters()) {
    if (count.enters(x.shape()) && !holds_rows(x)) return "the number of rows is also the size of another axis";
    parameters.push_back({holds_rows(x) ? RowRole::Kind::rows : RowRole::Kind::shared});
  }
  for (const Check& check : checks) {
    if (!count.holds_for_fewer(check.margin))
      return format("{} needs a certain number of rows", place_of(check.source));
  }
  try {
    output_roles(graph, parameters, count);
  } catch (const RowsMixed& mixed) {
    return format("{} may mix rows", place_of(mixed.node->source));
  }
  return "";
}

}  // namespace

RowProof prove_rows_independent(const Graph& graph, std::span<const Check> checks) {
  const Shape counts = row_counts(graph, checks);
  if (!counts.empty()) return {counts, find_obstacle(graph, checks, counts)};
  const Shape leading = leading_symbols(graph.parameters());
  return {leading, leading.empty() ? "no input has a free first axis" : "no output's first axis is that of an input"};
}

}  // namespace ingot
