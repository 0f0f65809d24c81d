#include "precision/rows.hpp"

#include <algorithm>

namespace ingot::precision {
namespace {

Array part_of(const Array& array, Sizes shape, size_t first_byte) {
  return {array.dtype(), std::move(shape), array.data<char>() + first_byte, Device::cpu(),
          std::make_shared<const Array>(array)};
}

Array joined_array(std::span<const Arrays> parts, const std::string& name) {
  const Array& first = parts.front().at(name);
  if (first.dtype() == DType::list) {
    std::vector<Array> items;
    for (const Array& item : first.items()) items.push_back(joined_array(std::vector<Arrays>{{{name, item}}}, name));
    return Array::of_list(std::move(items));
  }
  Sizes shape = first.shape();
  if (shape.empty()) parts = parts.first(1);
  for (const Arrays& part : parts.subspan(1)) shape.front() += part.at(name).shape().front();
  if (first.dtype() == DType::string) {
    std::vector<std::string> strings;
    for (const Arrays& part : parts)
      strings.insert(strings.end(), part.at(name).strings().begin(), part.at(name).strings().end());
    return Array::of_strings(shape, std::move(strings));
  }
  Array all(first.dtype(), shape);
  char* next = all.data<char>();
  for (const Arrays& part : parts) next = std::copy_n(part.at(name).data<char>(), part.at(name).bytes(), next);
  return all;
}

}  // namespace

Tensor view_of(const Array& array) {
  return {array.dtype(), array.shape(), {array.data<char>(), array.bytes()}, nullptr};
}

Array reshaped(const Array& array, Sizes shape) { return part_of(array, std::move(shape), 0); }

std::optional<int64_t> row_count(const Arrays& arrays) {
  std::optional<int64_t> count;
  for (const auto& [name, array] : arrays) {
    if (array.shape().empty()) continue;
    if (count && count != array.shape().front()) return std::nullopt;
    count = array.shape().front();
  }
  return count;
}

Arrays row_of(const Arrays& arrays, int64_t row) {
  Arrays rows = arrays;
  for (auto& [name, array] : rows) {
    Sizes shape = array.shape();
    if (shape.empty()) continue;
    const size_t row_bytes = array.bytes() / std::exchange(shape.front(), 1);
    array = part_of(array, std::move(shape), row * row_bytes);
  }
  return rows;
}

Arrays joined(std::span<const Arrays> parts) {
  Arrays all;
  for (const auto& entry : parts.front()) all.emplace(entry.first, joined_array(parts, entry.first));
  return all;
}

}  // namespace ingot::precision
