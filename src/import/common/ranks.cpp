#include "import/common/ranks.hpp"

#include <algorithm>

namespace ingot {
namespace {

/// Each way to give ranks to so many inputs, the likeliest first. More than two inputs all get the same rank.
std::vector<Ints> ranks_to_try(size_t count) {
  if (count == 0) return {Ints()};
  const Ints ranks = {2, 1, 3, 4, 0, 5, 6};
  std::vector<Ints> choices;
  for (const int64_t rank : ranks) {
    if (count != 2) choices.emplace_back(count, rank);
    for (size_t i = 0; count == 2 && i < ranks.size(); ++i) choices.push_back({rank, ranks[i]});
  }
  return choices;
}

}  // namespace

std::vector<Model> import_each_rank(size_t count, const std::function<Model(const Ints& ranks)>& import) {
  std::vector<Model> models;
  std::vector<Error> errors;
  for (const Ints& ranks : ranks_to_try(count)) {
    try {
      models.push_back(import(ranks));
    } catch (const Error& error) {
      errors.push_back(error);
    }
  }
  if (!models.empty()) return models;
  const auto repeats = [&](const Error& error) {
    return std::ranges::count(errors, std::string_view(error.what()), &Error::what);
  };
  throw Error(*std::ranges::max_element(errors, {}, repeats));
}

}  // namespace ingot
