#include "backend/cpu/jit/code.hpp"

#include <sys/mman.h>

#include <cstring>

#include "base/error.hpp"
#include "base/weak_map.hpp"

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
  static WeakMap<std::string, void> known;
  Code code;
  code.start_ =
      known.update(description, [&](const std::shared_ptr<void>& held) { return held ? held : generate().start_; });
  return code;
}

}  // namespace ingot::cpu
