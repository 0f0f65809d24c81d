#include "ops/host/examples.hpp"

#include <algorithm>
#include <cstring>
#include <protozero/pbf_reader.hpp>

namespace ingot {
namespace {

using protozero::pbf_wire_type;
using Messages = std::vector<std::string_view>;

[[noreturn]] void refuse_example(int64_t example, std::string_view problem) {
  throw Error({.cause = format("example {} {}", example, problem),
               .fix = "pass serialized examples with the features that the model expects"});
}

/// Calls `read(i, message)` for each element.
template <class Read>
void for_each_message(const Tensor& messages, Read&& read) {
  for (int64_t i = 0; i < messages.size(); ++i) {
    try {
      read(i, messages.strings()[i]);
    } catch (const protozero::exception&) {
      refuse_example(i, "is not a valid protobuf message");
    }
  }
}

/// Calls `visit(number, bytes)` for each field that holds a string or a message.
template <class Visit>
void for_each_part(std::string_view message, Visit&& visit) {
  for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
    if (reader.wire_type() != pbf_wire_type::length_delimited) {
      reader.skip();
      continue;
    }
    const std::uint32_t number = reader.tag();
    const protozero::data_view bytes = reader.get_view();
    visit(number, std::string_view(bytes.data(), bytes.size()));
  }
}

/// Calls `visit(key, value)` for each entry of the map that field `number` of `example` wraps.
template <class Visit>
void for_each_entry(std::string_view example, std::uint32_t number, Visit&& visit) {
  for_each_part(example, [&](std::uint32_t field, std::string_view wrapper) {
    if (field != number) return;
    for_each_part(wrapper, [&](std::uint32_t /*field*/, std::string_view entry) {
      std::array<std::string_view, 2> key_and_value;
      for_each_part(entry, [&](std::uint32_t part, std::string_view bytes) {
        if (part <= 2) key_and_value[part - 1] = bytes;
      });
      visit(key_and_value[0], key_and_value[1]);
    });
  });
}

/// By the number of their field in a Feature, less one.
constexpr std::array feature_types = {DType::string, DType::f32, DType::i64};

void require_feature_type(DType dtype) {
  require(std::ranges::count(feature_types, dtype) > 0, "a feature holds strings, float32 or int64, not {}", dtype);
}

void append_list(std::string_view list, Messages& values) {
  for_each_part(list, [&](std::uint32_t /*field*/, std::string_view bytes) { values.push_back(bytes); });
}

/// Writers may pack the numbers or not.
template <class T>
void append_list(std::string_view list, std::vector<T>& values) {
  constexpr bool is_real = std::is_same_v<T, float>;
  for (protozero::pbf_reader reader(list.data(), list.size()); reader.next(1);) {
    const bool is_packed = reader.wire_type() == pbf_wire_type::length_delimited;
    if (!is_packed && reader.wire_type() != (is_real ? pbf_wire_type::fixed32 : pbf_wire_type::varint)) {
      throw protozero::unknown_pbf_wire_type_exception();
    }
    if (!is_packed) {
      values.push_back(is_real ? static_cast<T>(reader.get_float()) : static_cast<T>(reader.get_int64()));
    } else if constexpr (is_real) {
      for (const float value : reader.get_packed_float()) values.push_back(value);
    } else {
      for (const int64_t value : reader.get_packed_int64()) values.push_back(value);
    }
  }
}

/// The values of all the features in a vector, and how it splits among them.
struct Decoded {
  Tensor values;
  Ints splits = {0};

  int64_t length(int64_t i) const { return splits[i + 1] - splits[i]; }
  std::string_view bytes(int64_t i) const {
    const size_t width = size_of(values.dtype());
    return values.bytes().substr(splits[i] * width, length(i) * width);
  }
};

template <class T>
Decoded decode_as(const Tensor& features, std::string_view key) {
  Decoded decoded;
  std::vector<T> values;
  values.reserve(features.size());
  for_each_message(features, [&](int64_t i, std::string_view feature) {
    for_each_part(feature, [&](std::uint32_t field, std::string_view list) {
      if (field > feature_types.size()) return;
      if (feature_types[field - 1] != dtype_of<T>) {
        refuse_example(i, format("has {} values for the feature {:?}, which must be {}", feature_types[field - 1], key,
                                 dtype_of<T>));
      }
      append_list(list, values);
    });
    decoded.splits.push_back(std::ssize(values));
  });
  decoded.values = vector_of(values);
  return decoded;
}

Decoded decode(const Tensor& features, DType dtype, std::string_view key) {
  if (dtype == DType::string) return decode_as<std::string_view>(features, key);
  return dtype == DType::f32 ? decode_as<float>(features, key) : decode_as<int64_t>(features, key);
}

}  // namespace

Types FindFeatures::infer(const Inference& in) const {
  require_strings(keys.type(), 1);
  return Types(keys.size(), require_strings(in[0], 1));
}

Tensors FindFeatures::evaluate(const Evaluation& in) const {
  Tensors features;
  for (int64_t k = 0; k < keys.size(); ++k) features.emplace_back(DType::string, in[0].shape());
  for_each_message(in[0], [&](int64_t i, std::string_view example) {
    for_each_entry(example, 1, [&](std::string_view key, std::string_view feature) {
      for (size_t k = 0; k < features.size(); ++k) {
        if (keys.strings()[k] == key) features[k].data<std::string_view>()[i] = feature;
      }
    });
  });
  return features;
}

Types FindFeatureList::infer(const Inference& in) const {
  const Dim count = require_strings(in[0], 1).shape[0];
  return {{DType::string, {defined(defines, 0)}},
          {DType::i64, {count + 1}},
          {DType::string, {count, defined(defines, 1)}},
          {DType::i64, {count}}};
}

Tensors FindFeatureList::evaluate(const Evaluation& in) const {
  Messages features;
  Ints splits = {0};
  Ints lengths;
  for_each_message(in[0], [&](int64_t i, std::string_view example) {
    std::optional<std::string_view> found;
    for_each_entry(example, 2, [&](std::string_view name, std::string_view list) {
      if (name == key) found = list;
    });
    if (!found && is_required) refuse_example(i, format("lacks the required feature list {:?}", key));
    append_list(found.value_or(""), features);
    lengths.push_back(std::ssize(features) - splits.back());
    splits.push_back(std::ssize(features));
  });
  const int64_t longest = lengths.empty() ? 0 : std::ranges::max(lengths);
  Tensor matrix(DType::string, {in[0].size(), longest});
  for (int64_t i = 0; i < in[0].size(); ++i) {
    std::copy_n(features.begin() + splits[i], lengths[i], matrix.data<std::string_view>() + i * longest);
  }
  return {vector_of(features), vector_of(splits), matrix, vector_of(lengths)};
}

Type DecodeFixedFeature::infer(const Inference& in) const {
  require_feature_type(in[1].dtype);
  return {in[1].dtype, {require_strings(in[0], 1).shape[0], width}};
}

Tensor DecodeFixedFeature::evaluate(const Evaluation& in) const {
  const Tensor& defaults = in[1];
  require(defaults.size() == 0 || defaults.size() == width, "the default of the feature {:?} has {} values, not {}",
          key, defaults.size(), width);
  const Decoded decoded = decode(in[0], defaults.dtype(), key);
  Tensor result(defaults.dtype(), {in[0].size(), width});
  char* next = result.data<char>();
  for (int64_t i = 0; i < in[0].size(); ++i) {
    const bool is_missing = in[0].strings()[i].empty();
    if (is_missing && defaults.size() != width) refuse_example(i, format("lacks the required feature {:?}", key));
    if (!is_missing && decoded.length(i) != width) {
      refuse_example(i, format("has {} values for the feature {:?}, which needs {}", decoded.length(i), key, width));
    }
    next = std::ranges::copy(is_missing ? defaults.bytes() : decoded.bytes(i), next).out;
  }
  return result;
}

Type DecodePaddedFeature::infer(const Inference& in) const {
  require_feature_type(in[1].dtype);
  require(width > 0 && element_count(in[1].shape) == 1, "a padded feature needs a width and one value to pad with");
  return {in[1].dtype, {require_strings(in[0], 1).shape[0], defined(defines, 0), width}};
}

Tensor DecodePaddedFeature::evaluate(const Evaluation& in) const {
  const Decoded decoded = decode(in[0], in[1].dtype(), key);
  int64_t longest = 0;
  for (int64_t i = 0; i < in[0].size(); ++i) {
    if (decoded.length(i) % width != 0) {
      refuse_example(
          i, format("has {} values for the feature {:?}, which needs a multiple of {}", decoded.length(i), key, width));
    }
    longest = std::max(longest, decoded.length(i));
  }
  Tensor result(in[1].dtype(), {in[0].size(), longest / width, width});
  char* next = result.data<char>();
  for (int64_t i = 0; i < in[0].size(); ++i) {
    next = std::ranges::copy(decoded.bytes(i), next).out;
    for (int64_t gap = longest - decoded.length(i); gap > 0; --gap) next = std::ranges::copy(in[1].bytes(), next).out;
  }
  return result;
}

Types DecodeRaggedFeature::infer(const Inference& in) const {
  require_feature_type(dtype);
  return rows_types(dtype, require_strings(in[0], 1).shape[0], defines);
}

Tensors DecodeRaggedFeature::evaluate(const Evaluation& in) const {
  Decoded decoded = decode(in[0], dtype, key);
  return rows_results(std::move(decoded.values), decoded.splits);
}

}  // namespace ingot
