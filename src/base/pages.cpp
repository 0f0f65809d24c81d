#include "base/pages.hpp"

#include <sys/mman.h>

#include <memory>

namespace ingot {

void prepare_pages(void* data, std::size_t bytes) {
  constexpr std::size_t page = 4096;
  constexpr std::size_t least_worth_a_call = 16 * page;
  if (std::align(page, least_worth_a_call, data, bytes) == nullptr) return;
  ::madvise(data, bytes / page * page, bytes >= huge_page ? MADV_HUGEPAGE : MADV_POPULATE_WRITE);
}

}  // namespace ingot
