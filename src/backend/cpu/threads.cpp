#include "backend/cpu/threads.hpp"

#include <pthread.h>

#include <algorithm>
#include <cmath>
#include <fstream>

extern "C" void ingot_openmp_has_started();

namespace ingot::cpu {
namespace {

[[gnu::constructor]] void on_load() {
  ingot_openmp_has_started();  // See openmp/short_spins.cpp.
  // A forked child has none of the pool's threads, and would wait for them forever. So the pool is let go before each
  // fork, and both processes start a new one when they need it.
  pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
}

}  // namespace

int usable_cores() {
  const int cores = omp_get_num_procs();
  // Threads beyond a quota spend it on waiting for each other. Without one, the file starts with "max".
  double quota = 0;
  double period = 0;
  if (!(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period) || period <= 0) return cores;
  return std::clamp(static_cast<int>(std::ceil(quota / period)), 1, cores);
}

}  // namespace ingot::cpu
