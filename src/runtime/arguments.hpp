// Matches what a caller passes by name with what a model takes.
#pragma once

#include <algorithm>

#include "ingot/engine.hpp"

namespace ingot {

/// `role` is "input" or "output".
[[noreturn]] void refuse_names(std::string_view role, const std::vector<TensorInfo>& expected,
                               const std::vector<std::string>& given);

/// The values of `given` in the order of `expected`. Throws unless the names are the same.
template <class T>
std::vector<T> in_model_order(std::string_view role, const std::vector<TensorInfo>& expected,
                              const std::map<std::string, T>& given) {
  std::vector<T> ordered;
  for (const TensorInfo& tensor : expected) {
    if (const auto found = given.find(tensor.name); found != given.end()) ordered.push_back(found->second);
  }
  if (ordered.size() == expected.size() && ordered.size() == given.size()) return ordered;
  std::vector<std::string> names;
  for (const auto& entry : given) names.push_back(entry.first);
  refuse_names(role, expected, names);
}

/// The arrays in the order of `inputs`, converted to their types.
std::vector<Array> conform_inputs(const std::vector<TensorInfo>& inputs, const Arrays& given);

/// Whether kernels on `device` can use the array where it lies.
bool is_in_place(const Array& array, Device device);

/// Throws unless the array has the tensor's type and is in place.
void require_buffer(std::string_view role, const TensorInfo& tensor, const Array& array, Device device);

bool overlap(const Array& a, const Array& b);

}  // namespace ingot
