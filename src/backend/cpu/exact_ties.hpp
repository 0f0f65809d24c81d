#pragma once

#include "backend/common/schedule.hpp"

namespace ingot::cpu {

/// For each buffer, whether its elements may come to be ranked or compared with each other, as when a detector looks
/// for peaks. There, equal inputs at different places must give exactly equal results. After layers
/// that see most of an image, no two places have equal inputs.
std::vector<bool> needs_exact_ties(const Schedule& schedule);

}  // namespace ingot::cpu
