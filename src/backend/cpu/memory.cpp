#include "backend/cpu/memory.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

#include "backend/common/memory_plan.hpp"

namespace ingot::cpu {

Memory allocate(size_t bytes) {
  constexpr size_t huge_page = size_t{2} << 20U;
  const bool is_large = bytes >= huge_page;
  void* data = nullptr;
  if (posix_memalign(&data, is_large ? huge_page : arena_alignment, std::max<size_t>(bytes, 1)) != 0) {
    throw Error({.cause = format("there is not enough memory for {} more bytes", bytes), .fix = "use a smaller batch"});
  }
  if (is_large) madvise(data, bytes, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(data), std::free};
}

Memory shared_if_repeated(const void* source, Memory packed, size_t bytes) {
  static std::mutex mutex;
  static std::map<std::pair<const void*, size_t>, std::weak_ptr<std::byte>> blocks;
  const std::scoped_lock lock(mutex);
  std::erase_if(blocks, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<std::byte>& known = blocks[{source, bytes}];
  if (Memory earlier = known.lock(); earlier && std::memcmp(earlier.get(), packed.get(), bytes) == 0) return earlier;
  known = packed;
  return packed;
}

}  // namespace ingot::cpu
