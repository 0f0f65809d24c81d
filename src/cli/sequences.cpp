#include "sequences.hpp"

#include "base/error.hpp"

namespace ingot::cli {

Arrays gather_sequences(const std::vector<TensorInfo>& inputs, Arrays members) {
  for (const TensorInfo& input : inputs) {
    if (!input.is_sequence) continue;
    if (members.contains(input.name)) {
      throw Error({.where = format("input '{}'", input.name),
                   .cause = "it is one array, but the model takes a sequence",
                   .fix = format("save the items as '{0}.0', '{0}.1' and so on", input.name)});
    }
    std::vector<Array> items;
    while (auto item = members.extract(format("{}.{}", input.name, items.size()))) items.push_back(item.mapped());
    if (!items.empty() || !input.is_optional) members.emplace(input.name, Array::of_list(std::move(items)));
  }
  return members;
}

Arrays spread_sequences(const Arrays& results) {
  Arrays members;
  const auto add = [&](const std::string& name, const Array& array) {
    require(members.emplace(name, array).second, "an output and an item of a sequence are both called '{}'", name);
  };
  for (const auto& [name, result] : results) {
    if (result.dtype() != DType::list) {
      add(name, result);
      continue;
    }
    for (std::size_t i = 0; i < result.items().size(); ++i) add(format("{}.{}", name, i), result.items()[i]);
  }
  return members;
}

}  // namespace ingot::cli
