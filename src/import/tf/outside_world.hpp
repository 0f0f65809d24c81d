// The ops that an engine will never run, because they need more than the model and its inputs.
#pragma once

#include <optional>
#include <string_view>

namespace ingot::tf {

struct Refusal {
  std::string_view reason;  ///< Such as "calls Python".
  std::string_view fix;
};

std::optional<Refusal> refusal_of(std::string_view op);

}  // namespace ingot::tf
