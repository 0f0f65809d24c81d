#include "ops/host/tables.hpp"

#include <algorithm>
#include <cstring>

#include "ops/host/key_index.hpp"

namespace ingot {
namespace {

void require_table(const Type& keys, const Type& values, Checks& checks) {
  require(keys.rank() == 1 && values.rank() > 0, "{} and {} are not the keys and values of a table", keys, values);
  checks.equal(keys.shape[0], values.shape[0], "{} keys have {} values");
}

Type found_type(const Inference& in, const Type& keys, const Type& values) {
  require_table(keys, values, in.checks);
  require(in[0].dtype == keys.dtype, "the table's keys are {}, not {}", keys.dtype, in[0].dtype);
  const Type one{values.dtype, {values.shape.begin() + 1, values.shape.end()}};
  Type all{values.dtype, in[0].shape};
  all.shape.insert(all.shape.end(), one.shape.begin(), one.shape.end());
  require(in[1] == one || in[1] == all, "the default is {} but must be {} or {}", in[1], one, all);
  return all;
}

int64_t row_size(const Tensor& x) { return element_count(std::span(x.shape()).subspan(1)); }

Tensor found_values(const Evaluation& in, const KeyIndex& index, const Tensor& values) {
  Ints shape = in[0].shape();
  shape.insert(shape.end(), values.shape().begin() + 1, values.shape().end());
  Tensor result(values.dtype(), std::move(shape));
  const size_t width = row_size(values) * size_of(values.dtype());
  const size_t default_step = in[1].size() == result.size() ? width : 0;
  const Ints places = index.find(in[0]);
  const auto copy_rows = [&](auto bytes) {
    for (size_t i = 0; i < places.size(); ++i) {
      const bool is_absent = places[i] == KeyIndex::absent;
      std::memcpy(result.data() + i * bytes,
                  is_absent ? in[1].data() + i * default_step : values.data() + places[i] * bytes, bytes);
    }
  };
  // Most tables give int64 ids, whose copy then needs no call.
  width == 8 ? copy_rows(std::integral_constant<size_t, 8>()) : copy_rows(width);
  if (values.dtype() == DType::string) result.retain(values.owner());
  return result;
}

Tensor joined_rows(const Tensor& a, const Tensor& b) {
  Ints shape = a.shape();
  shape[0] += b.shape()[0];
  Tensor joined(a.dtype(), std::move(shape));
  std::ranges::copy(b.bytes(), std::ranges::copy(a.bytes(), joined.data<char>()).out);
  return joined;
}

Tensor picked_rows(const Tensor& x, const Ints& rows) {
  Ints shape = x.shape();
  shape[0] = std::ssize(rows);
  Tensor picked(x.dtype(), std::move(shape));
  const size_t width = row_size(x) * size_of(x.dtype());
  for (size_t i = 0; i < rows.size(); ++i) std::memcpy(picked.data() + i * width, x.data() + rows[i] * width, width);
  return picked;
}

bool have_equal_rows(const Tensor& x, int64_t a, int64_t b) {
  const size_t size = row_size(x);
  if (x.dtype() == DType::string) {
    return std::ranges::equal(x.strings().subspan(a * size, size), x.strings().subspan(b * size, size));
  }
  const size_t width = size * size_of(x.dtype());
  return x.bytes().substr(a * width, width) == x.bytes().substr(b * width, width);
}

}  // namespace

Type Lookup::infer(const Inference& in) const {
  Type type = found_type(in, keys.type(), values.type());
  if (!index || index->keys().data() != keys.data()) index = std::make_shared<const KeyIndex>(keys);
  return type;
}

Tensor Lookup::evaluate(const Evaluation& in) const { return found_values(in, *index, values); }

Type LookupIn::infer(const Inference& in) { return found_type(in, in[2], in[3]); }

Tensor LookupIn::evaluate(const Evaluation& in) { return found_values(in, KeyIndex(in[2]), in[3]); }

Types UpdateTable::infer(const Inference& in) const {
  require_table(in[0], in[1], in.checks);
  require(have_same_kind(in[0], in[2]), "the table's keys are {}, not {}", in[0].dtype, in[2].dtype);
  Types types = {in[0], in[1]};
  for (Type& type : types) type.shape[0] = defined(defines, 0);
  if (kind == Kind::remove) return types;
  require_table(in[2], in[3], in.checks);
  require(
      have_same_kind(in[1], in[3]) && std::equal(in[1].shape.begin() + 1, in[1].shape.end(), in[3].shape.begin() + 1),
      "the table's values are {}, not {}", in[1], in[3]);
  return types;
}

Tensors UpdateTable::evaluate(const Evaluation& in) const {
  Ints kept;
  if (kind == Kind::remove) {
    const Ints places = KeyIndex(in[2]).find(in[0]);
    for (int64_t i = 0; i < in[0].size(); ++i) {
      if (places[i] == KeyIndex::absent) kept.push_back(i);
    }
    return {picked_rows(in[0], kept), picked_rows(in[1], kept)};
  }
  const Tensor keys = joined_rows(in[0], in[2]);
  const Tensor values = joined_rows(in[1], in[3]);
  const Ints firsts = KeyIndex(keys).find(keys);
  Ints lasts(firsts.size());
  for (int64_t i = 0; i < keys.size(); ++i) {
    if (firsts[i] == i) kept.push_back(i);
    if (kind == Kind::initialize && !have_equal_rows(values, firsts[i], i)) {
      throw Error({.cause = format("entries {} and {} of the table have the same key", firsts[i] + 1, i + 1),
                   .fix = "remove one of them from the vocabulary"});
    }
    lasts[firsts[i]] = i;
  }
  return {picked_rows(keys, kept), picked_rows(values, permuted(lasts, kept))};
}

}  // namespace ingot
