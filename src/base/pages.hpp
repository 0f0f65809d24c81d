#pragma once

#include <cstddef>

namespace ingot {

constexpr std::size_t huge_page = std::size_t{2} << 20U;

/// For fresh memory that will all be written. Otherwise each small page costs a fault of its own.
void prepare_pages(void* data, std::size_t bytes);

}  // namespace ingot
