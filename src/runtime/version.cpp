#include "ingot/engine.hpp"

namespace ingot {

std::string_view version() { return INGOT_VERSION; }

}  // namespace ingot
