// Builder: sizes and checks that only the data can settle.
#include <algorithm>

#include "ops/builder.hpp"
#include "ops/effects.hpp"
#include "ops/elementwise.hpp"
#include "ops/movement.hpp"

namespace ingot {
namespace {

bool is_small(Value x) { return is_static(x.shape()) && element_count(x.shape()).value() <= max_symbolic_elements; }

/// Whether folding can follow sizes through this node.
bool is_size_arithmetic(const Node& node) {
  const Op& op = node.op;
  const auto* map = op.as<Map>();
  // A small size can be the difference of two large numbers, or the remainder of one, which no symbol could hold.
  const bool is_exact = map && node.types.front().dtype == DType::i32 &&
                        (map->fn == Fn::add || map->fn == Fn::sub || map->fn == Fn::mul || map->fn == Fn::neg ||
                         map->fn == Fn::min || map->fn == Fn::max);
  return (is_exact || op.is<Cast>() || op.is<Reshape>() || op.is<Transpose>() || op.is<Slice>() || op.is<Concat>()) &&
         std::ranges::all_of(node.inputs,
                             [](Value x) { return is_small(x) && is_integer(x.dtype()) && size_of(x.dtype()) >= 4; });
}

/// Each clamped slice of a size from the data multiplies the length of its expression, and nothing can be proved about
/// such a one anyway. So the host computes it once, under a symbol of its own.
Dim shortened(Builder& b, std::map<std::string, Dim>& symbols, const Dim& size) {
  constexpr size_t longest_text = 120;
  if (!depends_on_data(size) || size.text().size() <= longest_text) return size;
  const auto [named, is_new] = symbols.try_emplace(size.text());
  if (is_new) {
    named->second = b.fresh_size(std::clamp<int64_t>(size.bounds().high, 1, max_extent));
    b.emit_all(ReadSize{false, {named->second}}, {b.size_value(size, DType::i64)});
  }
  return named->second;
}

}  // namespace

void Builder::append_local_checks() {
  std::vector<Check>& pending = checks.pending;
  if (role_ == Role::pass) return pending.clear();
  global_checks_ = std::min(global_checks_, pending.size());
  const auto is_global = [&](const Check& check) {
    return graph_ == root_ && !depends_on_data(check.margin) && std::ranges::none_of(check.values, depends_on_data);
  };
  const auto local =
      std::stable_partition(pending.begin() + static_cast<std::ptrdiff_t>(global_checks_), pending.end(), is_global);
  for (Check& check : std::span(local, pending.end())) {
    check.values.insert(check.values.begin(), check.margin);
    Checks placed{.source = check.source, .pending = {}};
    graph_->append(Require{check.values, check.cause}, {}, placed);
  }
  pending.erase(local, pending.end());
  global_checks_ = pending.size();
}

std::vector<Check> Builder::finish_checks() {
  append_local_checks();
  return checks.pending;
}

void Builder::inside(Graph& region, const std::function<void()>& fill) {
  append_local_checks();
  Graph* outer = std::exchange(graph_, &region);
  const auto known_outside = std::pair(sizes_read_, sizes_named_);
  const auto leave = [&] {
    append_local_checks();
    graph_ = outer;
    std::tie(sizes_read_, sizes_named_) = known_outside;
  };
  try {
    fill();
  } catch (...) {
    leave();
    throw;
  }
  leave();
}

Value Builder::read_sizes(Value x, bool may_be_negative) {
  if (!is_small(x))
    fail("{} cannot give sizes: their number must be fixed, and at most {}", x.type(), max_symbolic_elements);
  const Value flat = reshape(x, {-1});
  Shape sizes;
  for (int64_t i = 0; i < flat.shape().front().value(); ++i) {
    ReadSize read{may_be_negative, {fresh_size()}};
    if (may_be_negative) read.defines.push_back(fresh_size());
    emit_all(read, {narrow(flat, 0, i, 1)});
    sizes.push_back(may_be_negative ? read.defines[0] - read.defines[1] : read.defines[0]);
  }
  return sizes_read_[x] = symbolic(x.dtype(), evaluate(x.shape(), {}), sizes);
}

/// Only the leaves are read. What is known stays known, such as a -1 in a shape, and related sizes stay related.
Value Builder::with_known_contents(Value x) {
  if (contents_of(x)) return x;
  if (const auto found = sizes_read_.find(x); found != sizes_read_.end()) return found->second;
  if (is_small(x) && is_size_arithmetic(*x.node)) {
    Values inputs;
    for (const Value& input : x.node->inputs) inputs.push_back(with_known_contents(input));
    if (const Value folded = emit(x.node->op, inputs); contents_of(folded)) return sizes_read_[x] = folded;
  }
  return read_sizes(x, true);
}

Value Builder::with_short_sizes(Value x) {
  Shape shape = x.shape();
  for (Dim& size : shape) size = shortened(*this, sizes_named_, size);
  Checks equal_by_definition{.source = checks.source, .pending = {}};
  return shape == x.shape() ? x : graph_->append(Reshape{shape}, {x}, equal_by_definition).result();
}

Shape Builder::sizes_of(Value x) {
  if (constant_of(x) || contents_of(x)) return required_contents(x, "a size");
  require(is_integer(x.dtype()), "sizes must be integers, not {}", x.dtype());
  return required_contents(with_known_contents(x), "a size");
}

Dim Builder::count_of(Value x) {
  require(element_count(x.shape()) == 1, "a count must be one number, not {}", x.type());
  const Dim count = sizes_of(contents_of(x) || sizes_read_.contains(x) ? x : read_sizes(x, false)).front();
  checks.non_negative(count, "a size is {}, but cannot be negative", {count});
  return role_ == Role::importer ? shortened(*this, sizes_named_, count) : count;
}

}  // namespace ingot
