#include "ops/einsum.hpp"

#include <algorithm>
#include <cctype>

namespace ingot {
namespace {

/// One character for each axis. The axes under an ellipsis take these, counted from the back so that they broadcast.
using Labels = std::string;
constexpr std::string_view ellipsis_labels = "0123456789:;<=>?";
static_assert(ellipsis_labels.size() == max_rank);
constexpr std::string_view ellipsis = "...";

struct Labelled {
  Value value;
  Labels labels;
};

bool has(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }
bool is_letter(char label) { return std::isalpha(static_cast<unsigned char>(label)) != 0; }

template <class Keep>
Labels filtered(Labels labels, Keep keep) {
  std::erase_if(labels, std::not_fn(keep));
  return labels;
}

Ints axes_of(const Labelled& x, const Labels& labels) {
  Ints axes;
  for (const char label : labels) axes.push_back(static_cast<int64_t>(x.labels.find(label)));
  return axes;
}

Shape sizes_of(const Labelled& x, const Labels& labels) { return permuted(x.value.shape(), axes_of(x, labels)); }

/// `term`, with its ellipsis standing for `hidden_axes` axes.
Labels expand_ellipsis(std::string term, size_t hidden_axes) {
  const size_t at = term.find(ellipsis);
  if (at != std::string::npos) term.erase(at, ellipsis.size());
  require(std::ranges::all_of(term, is_letter), "the subscripts '{}' are not all letters", term);
  if (at != std::string::npos) term.insert(at, ellipsis_labels.substr(max_rank - hidden_axes));
  return term;
}

/// Takes the diagonal wherever a label repeats.
Labelled diagonal(Builder& b, Labelled x) {
  for (const char label : Labels(x.labels)) {
    const size_t first = x.labels.find(label);
    const size_t last = x.labels.rfind(label);
    if (first == last) continue;
    Shape shape = x.value.shape();
    const Dim size = shape[first];
    b.checks.equal(size, shape[last], "axes of sizes {} and {} have no diagonal");
    shape.erase(shape.begin() + static_cast<int64_t>(last));
    shape[first] = size * size;
    const auto axis = static_cast<int64_t>(first);
    const Value square = b.reshape(b.move_axis(x.value, static_cast<int64_t>(last), axis + 1), shape);
    x.value = b.gather(square, b.mul(b.iota(DType::i64, {size}), b.size_value(size + 1, DType::i64)), axis);
    x.labels.erase(last, 1);
  }
  return x;
}

Labelled sum_except(Builder& b, const Labelled& x, const Labels& needed) {
  const Labels dropped = filtered(x.labels, [&](char label) { return !has(needed, label); });
  return {b.reduce(Fn::add, x.value, axes_of(x, dropped), false),
          filtered(x.labels, [&](char label) { return has(needed, label); })};
}

/// `x` as [batch..., rows, columns], with `row_sizes` and `column_sizes` each merged into one axis.
Value as_matrices(Builder& b, const Labelled& x, const Labels& order, const Shape& row_sizes,
                  const Shape& column_sizes) {
  const Value ordered = b.transpose(x.value, axes_of(x, order));
  Shape merged = ordered.shape();
  merged.resize(merged.size() - row_sizes.size() - column_sizes.size());
  Shape full = merged;
  full.insert(full.end(), row_sizes.begin(), row_sizes.end());
  full.insert(full.end(), column_sizes.begin(), column_sizes.end());
  merged.insert(merged.end(), {element_count(row_sizes), element_count(column_sizes)});
  return b.reshape(b.broadcast_to(ordered, full), merged);
}

Labelled contract(Builder& b, Labelled left, Labelled right, const Labels& needed) {
  left = sum_except(b, left, needed + right.labels);
  right = sum_except(b, right, needed + left.labels);
  const Labels batch =
      filtered(left.labels, [&](char label) { return has(right.labels, label) && has(needed, label); });
  const Labels inner = filtered(left.labels, [&](char label) { return !has(needed, label); });
  const Labels rows = filtered(left.labels, [&](char label) { return !has(right.labels, label); });
  const Labels columns = filtered(right.labels, [&](char label) { return !has(left.labels, label); });

  Shape depth = sizes_of(left, inner);
  std::ranges::transform(depth, sizes_of(right, inner), depth.begin(), broadcast);
  const Value lhs = as_matrices(b, left, batch + rows + inner, sizes_of(left, rows), depth);
  const Value rhs = as_matrices(b, right, batch + inner + columns, depth, sizes_of(right, columns));
  const Value product = inner.empty() ? b.mul(lhs, rhs) : b.matmul(lhs, rhs);

  Shape shape = product.shape();
  shape.resize(batch.size());
  std::ranges::copy(sizes_of(left, rows), std::back_inserter(shape));
  std::ranges::copy(sizes_of(right, columns), std::back_inserter(shape));
  return {b.reshape(product, shape), batch + rows + columns};
}

std::vector<Labelled> label_operands(std::string terms, const Values& operands) {
  require(std::ranges::count(terms, ',') + 1 == std::ssize(operands), "the subscripts '{}' do not name {} operands",
          terms, operands.size());
  std::vector<Labelled> labelled;
  for (const Value& operand : operands) {
    const std::string term = terms.substr(0, terms.find(','));
    terms.erase(0, term.size() + 1);
    const size_t letters = std::min<size_t>(std::ranges::count_if(term, is_letter), operand.rank());
    labelled.push_back({operand, expand_ellipsis(term, operand.rank() - letters)});
    require(labelled.back().labels.size() == operand.rank(), "the subscripts '{}' do not fit {}", term, operand.type());
  }
  return labelled;
}

/// With no arrow, the result has the ellipsis and then the letters that appear once, in alphabetical order.
Labels result_labels(const std::optional<std::string>& term, Labels all) {
  std::ranges::sort(all);
  const Labels hidden = filtered(Labels(ellipsis_labels), [&](char label) { return has(all, label); });
  if (!term) return hidden + filtered(all, [&](char c) { return is_letter(c) && std::ranges::count(all, c) == 1; });
  Labels labels = expand_ellipsis(*term, hidden.size());
  const auto is_valid = [&](char label) { return has(all, label) && std::ranges::count(labels, label) == 1; };
  require(std::ranges::all_of(labels, is_valid), "the result '{}' repeats a subscript or has a new one", *term);
  return labels;
}

}  // namespace

Value einsum(Builder& b, std::string_view equation, const Values& operands) {
  std::string text(equation);
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  const std::vector<Labelled> terms = label_operands(text.substr(0, arrow), operands);
  const auto labels_from = [&](size_t first) {
    Labels labels;
    for (const Labelled& term : std::span(terms).subspan(first)) labels += term.labels;
    return labels;
  };
  const Labels result =
      result_labels(arrow == std::string::npos ? std::nullopt : std::optional(text.substr(arrow + 2)), labels_from(0));

  Labelled total = diagonal(b, terms.front());
  for (size_t i = 1; i < terms.size(); ++i) {
    total = contract(b, total, diagonal(b, terms[i]), result + labels_from(i + 1));
  }
  total = sum_except(b, total, result);
  return b.transpose(total.value, axes_of(total, result));
}

}  // namespace ingot
