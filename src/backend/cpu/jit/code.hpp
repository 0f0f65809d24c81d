#pragma once

#include <functional>
#include <memory>
#include <string>

namespace ingot::cpu {

/// A function in executable memory.
class Code {
 public:
  Code() = default;
  explicit Code(std::string_view machine_code);

  /// The code that `description` stands for, which is generated only if nothing in the process holds it yet.
  static Code shared(const std::string& description, const std::function<Code()>& generate);

  explicit operator bool() const { return start_ != nullptr; }

  template <class Result, class... Args>
  Result call(Args... args) const {
    return reinterpret_cast<Result (*)(Args...)>(start_.get())(args...);
  }

 private:
  std::shared_ptr<void> start_;
};

}  // namespace ingot::cpu
