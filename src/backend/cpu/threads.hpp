// Loops and oneDNN share OpenMP's pool, and both take their thread count from the calling thread's setting.
#pragma once

#include <omp.h>

#include <cstdint>

namespace ingot::cpu {

/// The cores that this process may run on, or fewer if its container has a quota.
int usable_cores();

/// Sets the calling thread's OpenMP thread count, and gives the old one back at the end of the scope.
class ThreadCountScope {
 public:
  explicit ThreadCountScope(int threads) : previous_(omp_get_max_threads()) { omp_set_num_threads(threads); }
  ~ThreadCountScope() { omp_set_num_threads(previous_); }
  ThreadCountScope(const ThreadCountScope&) = delete;
  ThreadCountScope& operator=(const ThreadCountScope&) = delete;

 private:
  int previous_;
};

/// Calls `test(thread, team size)` on every thread, and tells whether any returned true. It must not throw.
/// The team is always whole, because libgomp ends the threads that a smaller one leaves out.
template <class Test>
bool any_thread(const Test& test) {
  if (omp_get_max_threads() == 1) return test(0, 1);
  bool any = false;
#pragma omp parallel reduction(|| : any)
  any = test(omp_get_thread_num(), omp_get_num_threads());
  return any;
}

/// All threads, or one for work that takes less time than waking the others.
inline int threads_for(double cycles) {
  constexpr double cycles_worth_threads = 20'000;
  return cycles < cycles_worth_threads ? 1 : omp_get_max_threads();
}

/// Calls `test(task, thread)` for each task, and tells whether any returned true. `threads` is from `threads_for`.
/// Each thread takes consecutive tasks, so that it finds in its cache the rows that it wrote in the previous step.
template <class Test>
bool any_task(std::int64_t tasks, int threads, const Test& test) {
  const auto run_share = [&](int thread, int team) {
    bool any = false;
    for (std::int64_t task = tasks * thread / team; task < tasks * (thread + 1) / team; ++task)
      any |= test(task, thread);
    return any;
  };
  return threads == 1 || tasks == 1 ? run_share(0, 1) : any_thread(run_share);
}

}  // namespace ingot::cpu
