#pragma once

#include <initializer_list>
#include <set>

#include "import/onnx/schema.hpp"
#include "ops/builder.hpp"

namespace ingot::onnx {

class Scope;
struct Datum;

/// The answers to a row's calls of `one_of`, in their order.
using Decisions = std::vector<Ints>;

/// The first opset in which something holds.
struct Since {
  int64_t opset = 0;
};

/// A node, as a row of the import tables sees it. It notes what the row reads, so that nothing is ignored by accident.
class OnnxNode {
 public:
  OnnxNode(const NodeProto& proto, Scope& scope, Decisions decisions);

  bool in_opset(Since since) const;
  size_t output_count() const { return proto_->outputs.size(); }
  size_t input_count() const { return proto_->inputs.size(); }
  /// Whether the node names this output.
  bool gives(size_t output) const { return output < output_count() && !proto_->outputs[output].empty(); }
  Scope& scope() const { return *scope_; }

  Value input(size_t index);
  /// Null if it is omitted.
  Value optional_input(size_t index);
  /// All of them; at least one.
  Values inputs();
  /// An input that may be a sequence, an optional or a map.
  Datum datum(size_t index);
  /// Whether a node of this type, in the same graph, gives the input.
  bool input_comes_from(size_t index, std::string_view op_type) const;

  // Operands that a row needs as numbers, such as axes. If one arrives at run time, the whole row is run again for each
  // possible answer, in a branch of its own, and any other value fails the call. So does an answer that the row
  // refuses.

  /// The elements of `x`, which must be one of `cases` unless they are constant.
  Ints one_of(Value x, const std::vector<Ints>& cases);
  /// Different axes of a tensor of `rank`, none negative, in the order given. Empty if `x` is null.
  Ints axis_list(Value x, size_t rank);
  /// The same in rising order, which takes far fewer branches.
  Ints axis_set(Value x, size_t rank);

  template <class T>
  std::optional<T> optional_attr(Name name) {
    const Attribute* attribute = take(name);
    if (!attribute) return std::nullopt;
    require(std::holds_alternative<T>(*attribute), "the attribute '{}' has the wrong type", name);
    return std::get<T>(*attribute);
  }
  template <class T>
  T attr(Name name) {
    require(attributes_.contains(name), "it lacks the attribute '{}'", name);
    return *optional_attr<T>(name);
  }
  int64_t integer(Name name, int64_t fallback) { return optional_attr<int64_t>(name).value_or(fallback); }
  float number(Name name, float fallback) { return optional_attr<float>(name).value_or(fallback); }
  bool flag(Name name, bool fallback = false) { return integer(name, fallback ? 1 : 0) != 0; }
  /// Empty if it is absent.
  Ints ints(Name name) { return optional_attr<Ints>(name).value_or(Ints()); }

  /// The meaning of a string attribute. The first option is the default, and a value that is not listed is refused.
  template <class T>
  T choice(Name name, std::initializer_list<std::pair<std::string_view, T>> options) {
    const std::string_view given = optional_attr<std::string_view>(name).value_or(options.begin()->first);
    for (const auto& [spelling, meaning] : options) {
      if (spelling == given) return meaning;
    }
    refuse(format("{} = '{}'", name, printable(given)));
  }

  /// A number, list or tensor attribute as a constant. Null if it is absent.
  Value constant_attr(Name name);
  /// What was the attribute `name`, and became input `index` in a later opset. Null if it is absent.
  Value attr_or_input(Name name, size_t index, Since became_input);

  /// Marks an attribute that cannot change the result.
  void waive(Name name) { read_attributes_.insert(name); }
  /// Throws "<what> is not supported".
  [[noreturn]] static void refuse(std::string_view what);

  void require_all_read() const;

 private:
  const Attribute* take(Name name);
  Ints axes(Value x, size_t rank, bool is_ordered);

  const NodeProto* proto_;
  Scope* scope_;
  Attributes attributes_;
  std::set<Name> read_attributes_;
  std::set<size_t> read_inputs_;
  Decisions decisions_;
  size_t decisions_taken_ = 0;
};

/// The integers of an optional operand, which must be a constant. Empty if it is null.
Ints ints_or_none(Value x, std::string_view what);
/// No axes means all the axes of `x`.
Ints axes_or_all(const Ints& axes, Value x);

}  // namespace ingot::onnx
