#include "backend/cpu/memory.hpp"

#include <cstdlib>
#include <cstring>

#include "backend/common/memory_plan.hpp"
#include "base/pages.hpp"
#include "base/weak_map.hpp"

namespace ingot::cpu {

Memory allocate(size_t bytes) {
  const bool is_large = bytes >= huge_page;
  void* data = nullptr;
  if (posix_memalign(&data, is_large ? huge_page : arena_alignment, std::max<size_t>(bytes, 1)) != 0) {
    throw Error({.cause = format("there is not enough memory for {} more bytes", bytes), .fix = "use a smaller batch"});
  }
  prepare_pages(data, bytes);
  return {static_cast<std::byte*>(data), std::free};
}

Memory shared_if_repeated(const void* source, Memory packed, size_t bytes) {
  static WeakMap<std::pair<const void*, size_t>, std::byte> blocks;
  return blocks.update({source, bytes}, [&](const Memory& earlier) {
    return earlier && std::memcmp(earlier.get(), packed.get(), bytes) == 0 ? earlier : packed;
  });
}

}  // namespace ingot::cpu
