#pragma once

#include <set>

#include "import/tf/datum.hpp"
#include "ops/builder.hpp"

namespace ingot::tf {

class Translator;

/// A node as a table row sees it. It notes which attributes the row reads, so that none is ignored.
/// An attribute without a fallback must be present.
class TfNode {
 public:
  TfNode(Translator& translator, const NodeDef& definition, Data inputs)
      : translator_(&translator), definition_(&definition), data_(std::move(inputs)) {}

  Translator& translator() const { return *translator_; }
  const NodeDef& definition() const { return *definition_; }

  const Data& data() const { return data_; }
  const Datum& datum(size_t i) const;
  Value input(size_t i) const;
  Values inputs() const;

  /// Inputs that must be known at build time. `what` names them in the error.
  Ints constant_ints(size_t i, std::string_view what) const { return required_ints(input(i), what); }
  int64_t constant_int(size_t i, std::string_view what) const;
  Names constant_strings(size_t i, std::string_view what) const;
  /// An input that may also follow from shapes, or else is read while the model runs.
  Shape sizes(size_t i, std::string_view what) const;

  AttrValue attribute(std::string_view key);
  int64_t integer(std::string_view key, std::optional<int64_t> fallback = {});
  float number(std::string_view key, float fallback);
  bool flag(std::string_view key, bool fallback = false);
  std::string_view text(std::string_view key, std::optional<std::string_view> fallback = {});
  /// Text that must be one of `known`.
  std::string_view choice(std::string_view key, const Names& known, std::optional<std::string_view> fallback = {});
  Ints integers(std::string_view key) { return attribute(key).integers; }
  DType dtype(std::string_view key, std::optional<DType> fallback = {});
  PartialShape shape(std::string_view key);
  std::string_view tensor(std::string_view key);
  std::string_view function(std::string_view key);

  /// Runs the row of the tensor op `op` on other inputs, with this node's attributes.
  Values translate_as(std::string_view op, Data inputs);

  /// For attributes that cannot change the result.
  void waive(const Names& keys) { read_.insert(keys.begin(), keys.end()); }
  void require_attributes_read() const;

 private:
  /// The one value in `values`, which is the field of the attribute that suits the caller's type.
  template <class T>
  T single(std::string_view key, const std::vector<T>& values, std::optional<T> fallback = {}) const;

  Translator* translator_;
  const NodeDef* definition_;
  Data data_;
  std::set<std::string_view> read_;
};

/// Throws for a use of an op that Ingot does not implement, such as "pooling across channels".
[[noreturn]] void refuse(std::string_view use);

}  // namespace ingot::tf
