#include "fuzzing.hpp"
#include "precision/cache.hpp"

void ingot::fuzz::read_input(std::string_view bytes) { precision::parse_cache(bytes); }
