#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <thread>

namespace ingot::cpu {

/// Work in shares that any thread may do, in any order.
struct Job {
  bool (*run_share)(const void* context, int share);
  const void* context;
};

/// The threads that help one caller. Share i is meant for helper i, whose cache holds what it wrote last. But the
/// caller takes any share that nobody has begun, so a helper that is asleep, or has lost its core, holds up nothing.
class Team {
 public:
  Team() = default;
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  /// Whether any share returned true. None may throw.
  bool run(Job job, int shares);

 private:
  /// Jobs are numbered from 1.
  struct alignas(128) Helper {
    std::atomic<std::uint64_t> offered = 0;
    std::atomic<std::uint64_t> begun = 0;
    std::atomic<std::uint64_t> finished = 0;
    std::atomic<bool> is_asleep = false;
    Job job{};
    bool result = false;
    std::thread thread;

    void try_to_run(std::uint64_t number, int share);
    std::uint64_t wait_for_offer_after(std::uint64_t number);
    void serve(int share);
  };

  void offer(std::uint64_t number, size_t helpers);

  std::deque<Helper> helpers_;
  std::uint64_t jobs_ = 0;
};

}  // namespace ingot::cpu
