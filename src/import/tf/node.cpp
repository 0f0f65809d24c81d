#include "import/tf/node.hpp"

#include <algorithm>

#include "import/tf/format/tensor_proto.hpp"
#include "import/tf/translator.hpp"

namespace ingot::tf {
namespace {

/// Hints to TensorFlow's own runtime start with an underscore. The rest repeat the number or the types of the operands.
bool is_implied(std::string_view key) {
  static const std::set<std::string_view> implied = {
      "Index", "N",    "SrcT", "T",      "Taxis",      "Tblock_shape", "Tcond",     "Tcrops",    "Tdim",
      "TI",    "Tidx", "Tin",  "Tlen",   "Tindex",     "Tindices",     "Tout",      "Tparams",   "Tperm",
      "U",     "Ta",   "Tb",   "Tshape", "Tmultiples", "Tshift",       "Tpaddings", "index_type"};
  return key.starts_with('_') || implied.contains(key);
}

}  // namespace

void refuse(std::string_view use) {
  throw Error({.cause = format("Ingot does not support {}", use),
               .fix = "export the model without it, or name outputs that come before this node"});
}

const Datum& TfNode::datum(size_t i) const {
  require(i < data_.size(), "it has {} inputs but needs at least {}", data_.size(), i + 1);
  return data_[i];
}

Value TfNode::input(size_t i) const { return translator_->tensor(datum(i)); }

Values TfNode::inputs() const {
  Values values = {input(0)};
  while (values.size() < data_.size()) values.push_back(input(values.size()));
  return values;
}

int64_t TfNode::constant_int(size_t i, std::string_view what) const {
  const Ints values = constant_ints(i, what);
  require(values.size() == 1, "{} must be one number, not {}", what, values.size());
  return values.front();
}

Names TfNode::constant_strings(size_t i, std::string_view what) const {
  const Tensor& tensor = required_constant(input(i), what);
  require(tensor.dtype() == DType::string, "{} must be strings, not {}", what, tensor.dtype());
  return {tensor.strings().begin(), tensor.strings().end()};
}

Shape TfNode::sizes(size_t i, std::string_view what) const {
  const Value x = input(i);
  return is_integer(x.dtype()) ? translator_->b.sizes_of(x) : required_contents(x, what);
}

AttrValue TfNode::attribute(std::string_view key) {
  read_.insert(key);
  return definition_->attribute(key);
}

template <class T>
T TfNode::single(std::string_view key, const std::vector<T>& values, std::optional<T> fallback) const {
  if (fallback && !definition_->encoded_attributes.contains(key)) return *fallback;
  require(values.size() == 1, "its attribute '{}' is missing or has the wrong type", key);
  return values.front();
}

int64_t TfNode::integer(std::string_view key, std::optional<int64_t> fallback) {
  return single(key, attribute(key).integers, fallback);
}

float TfNode::number(std::string_view key, float fallback) {
  return single<float>(key, attribute(key).floats, fallback);
}

bool TfNode::flag(std::string_view key, bool fallback) {
  return single<int64_t>(key, attribute(key).flags, fallback ? 1 : 0) != 0;
}

std::string_view TfNode::text(std::string_view key, std::optional<std::string_view> fallback) {
  return checked_name(single(key, attribute(key).texts, fallback));
}

std::string_view TfNode::choice(std::string_view key, const Names& known, std::optional<std::string_view> fallback) {
  const std::string_view chosen = text(key, fallback);
  if (std::ranges::find(known, chosen) == known.end()) refuse(format("{} = '{}'", key, chosen));
  return chosen;
}

DType TfNode::dtype(std::string_view key, std::optional<DType> fallback) {
  if (fallback && !definition_->encoded_attributes.contains(key)) return *fallback;
  return to_dtype(single(key, attribute(key).types));
}

PartialShape TfNode::shape(std::string_view key) { return single(key, attribute(key).shapes); }

std::string_view TfNode::tensor(std::string_view key) { return single(key, attribute(key).tensors); }

std::string_view TfNode::function(std::string_view key) { return single(key, attribute(key).functions); }

Values TfNode::translate_as(std::string_view op, Data inputs) {
  TfNode other(*translator_, *definition_, std::move(inputs));
  Values results = find_tensor_op(op)->translate(translator_->b, other);
  read_.merge(other.read_);
  return results;
}

void TfNode::require_attributes_read() const {
  for (const auto& [key, value] : definition_->encoded_attributes) {
    if (!read_.contains(key) && !is_implied(key)) refuse(format("the attribute '{}' of this op", key));
  }
}

}  // namespace ingot::tf
