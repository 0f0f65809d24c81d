#pragma once

#include <initializer_list>
#include <set>

#include "import/onnx/schema.hpp"
#include "ops/builder.hpp"

namespace ingot::onnx {

class Scope;

/// The first opset in which something holds.
struct Since {
  int64_t opset = 0;
};

/// A node, as a row of the import tables sees it. It notes what the row reads, so that nothing is ignored by accident.
class OnnxNode {
 public:
  OnnxNode(const NodeProto& proto, Scope& scope);

  bool in_opset(Since since) const;
  size_t output_count() const { return proto_->outputs.size(); }
  Scope& scope() const { return *scope_; }

  Value input(size_t index);
  /// Null if it is omitted.
  Value optional_input(size_t index);
  /// All of them; at least one.
  Values inputs();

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

  const NodeProto* proto_;
  Scope* scope_;
  Attributes attributes_;
  std::set<Name> read_attributes_;
  std::set<size_t> read_inputs_;
};

/// The integers of an optional operand, which must be a constant. Empty if it is null.
Ints ints_or_none(Value x, std::string_view what);
/// No axes means all the axes of `x`.
Ints axes_or_all(const Ints& axes, Value x);

}  // namespace ingot::onnx
