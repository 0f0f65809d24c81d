#include "ops/host/sorting.hpp"

#include <algorithm>

namespace ingot {

Type RankStrings::infer(const Inference& in) {
  require(in[0].dtype == DType::string, "{} does not hold strings", in[0]);
  return {DType::i64, in[0].shape};
}

Tensor RankStrings::evaluate(const Evaluation& in) {
  const std::span strings = in[0].strings();
  std::vector sorted(strings.begin(), strings.end());
  std::ranges::sort(sorted);
  Tensor ranks = in.blank_result();
  std::ranges::transform(strings, ranks.data<int64_t>(), [&](std::string_view string) {
    return std::ranges::lower_bound(sorted, string) - sorted.begin();
  });
  return ranks;
}

}  // namespace ingot
