#pragma once

#include <functional>

#include "base/progress.hpp"

namespace ingot::cuda {

/// Runs work(0) to work(count - 1) on all cores while this thread reports progress.
/// The first exception, from the work or from `progress`, stops what has not started and is rethrown.
void run_in_parallel(std::size_t count, const std::function<void(std::size_t)>& work, std::string_view stage,
                     const Progress& progress);

}  // namespace ingot::cuda
