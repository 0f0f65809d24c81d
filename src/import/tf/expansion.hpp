#pragma once

#include "import/tf/translator.hpp"

namespace ingot::tf {

/// Throws if the function comes to too many nodes once its calls are written out, as they can double at each level.
/// Calls past `max_depth`, recursion and missing functions are left for the translation to refuse.
void require_bounded_expansion(Translator& t, std::string_view function, size_t max_depth);

}  // namespace ingot::tf
