#include "backend/cuda/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace ingot::cuda {

void run_in_parallel(std::size_t count, const std::function<void(std::size_t)>& work, std::string_view stage,
                     const Progress& progress) {
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> done = 0;
  const auto stopping_on_error = [&](const auto& part) {
    try {
      part();
    } catch (...) {
      next = count;
      throw;
    }
  };
  const auto take_work = [&] {
    for (std::size_t i = next++; i < count; i = next++, ++done) work(i);
  };
  std::vector<std::future<void>> workers(
      std::min<std::size_t>(count, std::max(std::thread::hardware_concurrency(), 1U)));
  stopping_on_error([&] {
    for (auto& worker : workers) worker = std::async(std::launch::async, [&] { stopping_on_error(take_work); });
    for (auto& worker : workers) {
      while (worker.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready)
        report(progress, stage, done, count);
      worker.get();
    }
  });
}

}  // namespace ingot::cuda
