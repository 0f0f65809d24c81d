#include "ops/host/cross.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "ops/host/hashing.hpp"
#include "ops/host/numbers.hpp"

namespace ingot {
namespace {

using Method = CrossFeatures::Method;

/// Features as text or as hashes, in rows.
struct Column {
  Tensor features;
  Ints splits;
};

std::uint64_t combined(std::uint64_t hash, std::uint64_t next) {
  constexpr std::uint64_t multiplier = 0xc6a4a7935bd1e995;
  const auto mixed = [](std::uint64_t x) { return x ^ x >> 47; };
  return mixed(mixed((hash ^ multiplier ^ mixed(next * multiplier) * multiplier) * multiplier) * multiplier);
}

Tensor features_of(const CrossFeatures& op, const Tensor& values, char layout, const Evaluation& in) {
  const bool has_strings = values.dtype() == DType::string;
  if (op.method == Method::join) return has_strings ? values : PrintNumbers{}.evaluate({{&values, 1}, {}, in.bindings});
  const auto hash = [&](std::string_view bytes) {
    return op.method == Method::sip ? sip_hash(op.key, bytes) : fingerprint(bytes);
  };
  if (has_strings) return map_strings(values, hash);
  Tensor hashes = values.cast(DType::u64);
  if (op.method == Method::seeded || (op.method == Method::farm && layout == 'D')) return hashes;
  // TensorFlow hashes only the low half of an integer.
  for (int64_t i = 0; i < values.size(); ++i) hashes.data<std::uint64_t>()[i] = hash(values.bytes().substr(8 * i, 4));
  return hashes;
}

Ints splits_of_indices(const Tensor& indices, int64_t rows) {
  Ints splits(rows + 1, 0);
  for (int64_t i = 0, last = 0; i < indices.shape()[0]; ++i) {
    const int64_t row = indices.data<int64_t>()[2 * i];
    require(row >= last && row < rows, "the indices of a sparse column are out of order, or past its {} rows", rows);
    ++splits[(last = row) + 1];
  }
  std::partial_sum(splits.begin(), splits.end(), splits.begin());
  return splits;
}

std::vector<Column> columns_of(const CrossFeatures& op, const Evaluation& in, int64_t rows) {
  std::vector<Column> columns;
  size_t next = 0;
  for (const char layout : op.layouts) {
    const Tensor& values = in[next++];
    Ints splits;
    if (layout == 'D') {
      for (int64_t row = 0; row <= rows; ++row) splits.push_back(row * values.shape()[1]);
    } else {
      splits = layout == 'S' ? splits_of_indices(in[next++], rows) : in[next++].to_vector<int64_t>();
    }
    require_splits(splits, values.size());
    columns.push_back({features_of(op, values, layout, in), std::move(splits)});
  }
  return columns;
}

Ints splits_of_crosses(const std::vector<Column>& columns, int64_t rows) {
  Ints splits = {0};
  for (int64_t row = 0; row < rows; ++row) {
    int64_t count = 1;
    for (const Column& column : columns) {
      count = std::min(count * (column.splits[row + 1] - column.splits[row]), max_extent + 1);
    }
    splits.push_back(splits.back() + count);
    require(splits.back() <= max_extent, "there are more than {} crosses", max_extent);
  }
  return splits;
}

/// Calls `visit` with the place of the feature from each column.
template <class Visit>
void for_each_cross(const std::vector<Column>& columns, const Ints& splits, Visit&& visit) {
  Ints places(columns.size());
  for (size_t row = 0; row + 1 < splits.size(); ++row) {
    for (size_t i = 0; i < columns.size(); ++i) places[i] = columns[i].splits[row];
    for (int64_t left = splits[row + 1] - splits[row]; left > 0; --left) {
      visit(places);
      for (size_t i = columns.size(); i-- > 0 && ++places[i] == columns[i].splits[row + 1];) {
        places[i] = columns[i].splits[row];
      }
    }
  }
}

}  // namespace

Types CrossFeatures::infer(const Inference& in) const {
  require(!layouts.empty() && layouts.find_first_not_of("DRS") == std::string::npos, "a cross needs columns");
  require(key.size() >= (method == Method::sip ? 2 : method == Method::seeded ? 1 : 0), "the hash key is too short");
  require(buckets >= 0, "the number of buckets cannot be negative");
  const Dim& count = defined(rows, 0);
  size_t next = 0;
  for (const char layout : layouts) {
    const Type& values = in[next++];
    require((values.dtype == DType::string || values.dtype == DType::i64) && values.rank() == (layout == 'D' ? 2 : 1),
            "{} cannot be a column of a cross", values);
    if (layout == 'S') {
      in.checks.equal(require_int64(in[next++], 2).shape[1], 2, "a sparse column has rank {} instead of {}");
    } else {
      const Dim own = layout == 'D' ? values.shape[0] : require_int64(in[next++], 1).shape[0] - 1;
      in.checks.equal(own, count, "the columns of a cross have {} and {} rows");
    }
  }
  return rows_types(method == Method::join ? DType::string : DType::i64, count, defines);
}

Tensors CrossFeatures::evaluate(const Evaluation& in) const {
  const int64_t count = rows.front().evaluate(in.bindings);
  const std::vector<Column> columns = columns_of(*this, in, count);
  const Ints splits = splits_of_crosses(columns, count);
  if (method == Method::join) {
    StringWriter writer;
    for_each_cross(columns, splits, [&](const Ints& places) {
      for (size_t i = 0; i < columns.size(); ++i) {
        if (i > 0) writer.bytes += separator;
        writer.bytes += columns[i].features.strings()[places[i]];
      }
      writer.end();
    });
    return rows_results(writer.finish({splits.back()}), splits);
  }
  Tensor hashes(DType::i64, {splits.back()});
  auto* next = hashes.data<int64_t>();
  for_each_cross(columns, splits, [&](const Ints& places) {
    const auto feature = [&](size_t i) { return columns[i].features.data<std::uint64_t>()[places[i]]; };
    std::uint64_t hash = method == Method::seeded ? combined(key[0], feature(0)) : feature(0);
    for (size_t i = 1; i < columns.size(); ++i) hash = combined(hash, feature(i));
    *next++ = static_cast<int64_t>(hash % (buckets > 0 ? buckets : std::numeric_limits<int64_t>::max()));
  });
  return rows_results(std::move(hashes), splits);
}

}  // namespace ingot
