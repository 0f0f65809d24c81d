#include "backend/cpu/threads.hpp"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <memory>
#include <utility>

extern "C" void ingot_openmp_has_started();

namespace ingot::cpu {
namespace {

thread_local int current_threads = 1;
thread_local ThreadPool current_pool = ThreadPool::own;
thread_local std::unique_ptr<Team> own_team;

[[gnu::constructor]] void on_load() {
  ingot_openmp_has_started();  // See openmp/short_spins.cpp.
  // A forked child has none of the threads, and would wait for them forever. So OpenMP's are let go before each fork,
  // and the child forgets its team.
  pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, [] { std::ignore = own_team.release(); });
}

}  // namespace

ThreadCountScope::ThreadCountScope(int threads, ThreadPool pool)
    : previous_threads_(std::exchange(current_threads, threads)), previous_pool_(std::exchange(current_pool, pool)) {
  if (pool != ThreadPool::openmp) return;
  previous_openmp_threads_ = omp_get_max_threads();
  omp_set_num_threads(threads);
}

ThreadCountScope::~ThreadCountScope() {
  if (current_pool == ThreadPool::openmp) omp_set_num_threads(previous_openmp_threads_);
  current_threads = previous_threads_;
  current_pool = previous_pool_;
}

int thread_count() { return current_threads; }

bool run_shares(Job job, int shares) {
  if (current_pool == ThreadPool::own) {
    if (!own_team) own_team = std::make_unique<Team>();
    return own_team->run(job, shares);
  }
  // The team is always whole, because libgomp ends the threads that a smaller one leaves out.
  bool any = false;
#pragma omp parallel for schedule(static, 1) reduction(| : any)
  for (int share = 0; share < shares; ++share) any |= job.run_share(job.context, share);
  return any;
}

int usable_cores() {
  const int cores = omp_get_num_procs();
  // Threads beyond a quota spend it on waiting for each other. Without one, the file starts with "max".
  double quota = 0;
  double period = 0;
  if (!(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period) || period <= 0) return cores;
  return std::clamp(static_cast<int>(std::ceil(quota / period)), 1, cores);
}

}  // namespace ingot::cpu
