#pragma once

#include "import/common/survey.hpp"
#include "import/tf/interface.hpp"

namespace ingot::tf {

/// The inputs and outputs as the file declares them, and the nodes between them.
SignatureReport survey_of(const Source& source, const Interface& interface);

}  // namespace ingot::tf
