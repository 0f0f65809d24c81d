#include "backend/cpu/team.hpp"

#include <immintrin.h>

#include <chrono>
#include <system_error>

namespace ingot::cpu {
namespace {

constexpr std::uint64_t dismissal = ~std::uint64_t{0};

/// Waking a thread takes longer than most steps, so helpers stay awake across the gaps within and between calls.
constexpr std::chrono::microseconds time_awake{500};

/// Spins for some microseconds.
bool soon(const auto& holds) {
  constexpr int spins = 512;
  for (int i = 0; i < spins; ++i) {
    if (holds()) return true;
    _mm_pause();
  }
  return false;
}

}  // namespace

/// One fence for all lets the stores, each of which takes a cache line from another core, overlap.
void Team::offer(std::uint64_t number, size_t helpers) {
  for (size_t i = 0; i < helpers; ++i) helpers_[i].offered.store(number, std::memory_order_release);
  std::atomic_thread_fence(std::memory_order_seq_cst);
  for (size_t i = 0; i < helpers; ++i) {
    if (helpers_[i].is_asleep && helpers_[i].is_asleep.exchange(false)) helpers_[i].is_asleep.notify_one();
  }
}

void Team::Helper::try_to_run(std::uint64_t number, int share) {
  std::uint64_t previous = begun.load(std::memory_order_relaxed);
  if (previous >= number || !begun.compare_exchange_strong(previous, number)) return;
  result = job.run_share(job.context, share);
  finished.store(number, std::memory_order_release);
}

std::uint64_t Team::Helper::wait_for_offer_after(std::uint64_t number) {
  const auto has_offer = [&] { return offered != number; };
  if (soon(has_offer)) return offered;
  const auto bedtime = std::chrono::steady_clock::now() + time_awake;
  while (!soon(has_offer)) {
    if (std::chrono::steady_clock::now() < bedtime) {
      std::this_thread::yield();
      continue;
    }
    is_asleep = true;
    if (!has_offer()) is_asleep.wait(true);
    is_asleep = false;
  }
  return offered;
}

void Team::Helper::serve(int share) {
  for (std::uint64_t number = 0; (number = wait_for_offer_after(number)) != dismissal;) try_to_run(number, share);
}

Team::~Team() {
  offer(dismissal, helpers_.size());
  for (Helper& helper : helpers_) {
    if (helper.thread.joinable()) helper.thread.join();
  }
}

bool Team::run(Job job, int shares) {
  while (std::ssize(helpers_) < shares - 1) {
    Helper& added = helpers_.emplace_back();
    try {
      added.thread = std::thread(&Helper::serve, &added, static_cast<int>(helpers_.size()));
    } catch (const std::system_error&) {
      continue;  // The system allows no more threads, so the caller does that share.
    }
  }
  const std::uint64_t number = ++jobs_;
  for (int share = 1; share < shares; ++share) helpers_[share - 1].job = job;
  offer(number, shares - 1);
  bool any = job.run_share(job.context, 0);
  for (int share = shares - 1; share > 0; --share) helpers_[share - 1].try_to_run(number, share);
  for (int share = 1; share < shares; ++share) {
    const Helper& helper = helpers_[share - 1];
    while (!soon([&] { return helper.finished.load(std::memory_order_acquire) == number; })) std::this_thread::yield();
    any |= helper.result;
  }
  return any;
}

}  // namespace ingot::cpu
