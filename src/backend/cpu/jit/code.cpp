#include "backend/cpu/jit/code.hpp"

#include <sys/mman.h>

#include <cstring>
#include <mutex>
#include <unordered_map>

#include "base/error.hpp"

namespace ingot::cpu {
namespace {

std::shared_ptr<void> map_executable(std::string_view bytes) {
  void* start = mmap(nullptr, bytes.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(start != MAP_FAILED, "there is not enough memory for the kernels");
  std::shared_ptr<void> mapped(start, [size = bytes.size()](void* pages) { munmap(pages, size); });
  std::memcpy(start, bytes.data(), bytes.size());
  if (mprotect(start, bytes.size(), PROT_READ | PROT_EXEC) != 0) {
    throw Error({.cause = "the system forbids this process to run code that it has generated",
                 .fix = "allow executable memory, as for any just-in-time compiler"});
  }
  return mapped;
}

}  // namespace

Code::Code(std::string_view machine_code) : start_(map_executable(machine_code)) {}

Code Code::shared(const std::string& description, const std::function<Code()>& generate) {
  static std::mutex mutex;
  static std::unordered_map<std::string, std::weak_ptr<void>> known;
  static size_t size_to_prune_at = 0;
  const std::scoped_lock lock(mutex);
  if (known.size() > size_to_prune_at) {
    std::erase_if(known, [](const auto& entry) { return entry.second.expired(); });
    size_to_prune_at = 2 * known.size();
  }
  std::weak_ptr<void>& entry = known[description];
  Code code;
  code.start_ = entry.lock();
  if (!code) code = generate();
  entry = code.start_;
  return code;
}

}  // namespace ingot::cpu
