// Kernels take their thread count from the calling thread's setting, both when they plan and when they run.
#pragma once

#include <algorithm>
#include <cstdint>

#include "backend/cpu/team.hpp"

namespace ingot::cpu {

/// The cores that this process may run on, or fewer if its container has a quota.
int usable_cores();

/// oneDNN runs on OpenMP's threads. The kernels around it use those too, or two pools would spin on the same cores.
enum class ThreadPool : std::uint8_t { own, openmp };

/// Sets the calling thread's thread count, and gives the old one back at the end of the scope.
class ThreadCountScope {
 public:
  explicit ThreadCountScope(int threads, ThreadPool pool = ThreadPool::own);
  ~ThreadCountScope();
  ThreadCountScope(const ThreadCountScope&) = delete;
  ThreadCountScope& operator=(const ThreadCountScope&) = delete;

 private:
  int previous_threads_;
  ThreadPool previous_pool_;
  int previous_openmp_threads_ = 0;
};

/// 1 outside any scope.
int thread_count();

/// As many threads as have more work each than it costs to hand it over.
inline int threads_for(double cycles) {
  constexpr double cycles_worth_a_thread = 6'000;
  return static_cast<int>(std::clamp<double>(cycles / cycles_worth_a_thread, 1, thread_count()));
}

bool run_shares(Job job, int shares);

/// Calls `test(share, shares)` for each share, at once if threads are free, and tells whether any returned true.
/// It must not throw, nor share out work itself.
template <class Test>
bool any_thread(const Test& test, int shares = thread_count()) {
  if (shares == 1) return test(0, 1);
  const auto bound = [&](int share) -> bool { return test(share, shares); };
  return run_shares(
      {[](const void* context, int share) { return (*static_cast<decltype(&bound)>(context))(share); }, &bound},
      shares);
}

/// Calls `test(task, thread)` for each task, and tells whether any returned true.
/// Each thread takes consecutive tasks, so that it finds in its cache the rows that it wrote in the previous step.
template <class Test>
bool any_task(std::int64_t tasks, int threads, const Test& test) {
  const auto run_share = [&](int thread, int team) {
    bool any = false;
    const std::int64_t end = team == 1 ? tasks : tasks * (thread + 1) / team;
    for (std::int64_t task = thread == 0 ? 0 : tasks * thread / team; task < end; ++task) any |= test(task, thread);
    return any;
  };
  return any_thread(run_share, static_cast<int>(std::clamp<std::int64_t>(tasks, 1, threads)));
}

}  // namespace ingot::cpu
