// What the kernels of the ordering ops share.
#pragma once

#include "backend/cpu/kernel.hpp"
#include "backend/cpu/threads.hpp"
#include "ops/ordering_ops.hpp"
#include "ops/suppression.hpp"

namespace ingot::cpu {

/// An ordering op at known sizes, whose result is not empty.
struct SizedOp {
  struct Input {
    DType dtype;
    Ints shape;
    size_t parameter;

    template <class T>
    const T* in(const Operands& operands) const {
      return static_cast<const T*>(operands.inputs[parameter]);
    }
  };
  std::vector<Input> inputs;
  Ints result;
  std::string source;
};

Launch plan(const Scatter& op, const SizedOp& sized);
Launch plan(const Scan& op, const SizedOp& sized);
Launch plan(const TopK& op, const SizedOp& sized);
Launch plan(const SearchSorted& op, const SizedOp& sized);
Launch plan(const Suppress& op, const SizedOp& sized);

/// Divides items among the threads, or gives them all to the caller if waking the others would take longer.
class Sharing {
 public:
  /// `work` is roughly the nanoseconds that all the items take.
  Sharing(int64_t items, int64_t work)
      : items_(items), parts_(work < min_shared_work ? 1 : std::min<int64_t>(items, thread_count())) {}

  size_t parts() const { return parts_; }

  /// Calls `work(part, first item, end)` for each part. It must not throw.
  void run(const std::function<void(int64_t, int64_t, int64_t)>& work) const;

 private:
  static constexpr int64_t min_shared_work = 20'000;
  int64_t items_;
  int64_t parts_;
};

/// Returns `make.operator()<T>()`. The half types never reach a kernel.
template <class Make>
Launch for_dtype(DType dtype, const Make& make) {
  return visit_dtype(dtype, [&]<class T>() { return make.template operator()<ArithmeticType<T>>(); });
}

/// Returns `make.operator()<T, how>()`, where `how` is add, mul, min, max or else `other`.
template <Combine other, class Make>
Launch for_combination(DType dtype, Combine how, const Make& make) {
  return for_dtype(dtype, [&]<class T>() {
    if constexpr (!std::is_same_v<T, bool>) {
      if (how == Combine::add) return make.template operator()<T, Combine::add>();
      if (how == Combine::mul) return make.template operator()<T, Combine::mul>();
    }
    if constexpr (other == Combine::replace || std::is_floating_point_v<T>) {
      if (how == other) return make.template operator()<T, other>();
    }
    return how == Combine::min ? make.template operator()<T, Combine::min>()
                               : make.template operator()<T, Combine::max>();
  });
}

}  // namespace ingot::cpu
