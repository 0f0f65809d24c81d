#pragma once

#include <memory>
#include <string_view>

namespace ingot::cpu {

/// A function in executable memory. Equal machine code is held once in a process, so it must not hold addresses.
class Code {
 public:
  Code() = default;
  explicit Code(std::string_view machine_code);

  template <class Result, class... Args>
  Result call(Args... args) const {
    return reinterpret_cast<Result (*)(Args...)>(start_.get())(args...);
  }

 private:
  std::shared_ptr<void> start_;
};

}  // namespace ingot::cpu
