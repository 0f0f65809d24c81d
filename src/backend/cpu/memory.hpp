#pragma once

#include <cstddef>
#include <memory>

namespace ingot::cpu {

using Memory = std::shared_ptr<std::byte>;

/// Uninitialised memory, aligned for any use. Large blocks ask for huge pages. Throws if there is not enough.
Memory allocate(std::size_t bytes);

/// `packed`, or an equal block that was made from the same `source` and is still in use. The turns of an unrolled loop
/// then share their weights, in memory and in the cache.
Memory shared_if_repeated(const void* source, Memory packed, std::size_t bytes);

}  // namespace ingot::cpu
