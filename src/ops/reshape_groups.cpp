#include "ops/reshape_groups.hpp"

namespace ingot {

std::vector<ReshapeGroup> reshape_groups(const Shape& from, const Shape& to) {
  std::vector<ReshapeGroup> groups;
  ReshapeGroup rest{from, to};
  for (size_t i = 1; i < rest.from.size(); ++i) {
    for (size_t j = 0; j <= rest.to.size(); ++j) {
      if (element_count(rest.from.first(i)) != element_count(rest.to.first(j)) &&
          element_count(rest.from.subspan(i)) != element_count(rest.to.subspan(j))) {
        continue;
      }
      groups.push_back({rest.from.first(i), rest.to.first(j)});
      rest = {rest.from.subspan(i), rest.to.subspan(j)};
      i = 0;
      break;
    }
  }
  groups.push_back(rest);
  return groups;
}

}  // namespace ingot
