#pragma once

#include <cstddef>
#include <memory>

namespace ingot::cpu {

using Memory = std::shared_ptr<std::byte>;

/// Uninitialised memory, aligned for any use. Large blocks ask for huge pages. Throws if there is not enough.
Memory allocate(std::size_t bytes);

}  // namespace ingot::cpu
