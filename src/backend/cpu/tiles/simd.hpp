// Compiles one function for several instruction sets, and picks among them at run time.
#pragma once

#include "backend/cpu/processor.hpp"

namespace ingot::cpu {

template <auto function, class Signature = decltype(function)>
struct Versions;

template <auto function, class... Args>
struct Versions<function, void (*)(Args...)> {
  [[gnu::flatten]] static void baseline(Args... args) { function(args...); }
  [[gnu::flatten, gnu::target("avx2,fma,f16c")]] static void avx2(Args... args) { function(args...); }
  [[gnu::flatten, gnu::target("avx512f,avx512vl,avx512bw,avx512dq,fma,f16c")]] static void avx512(Args... args) {
    function(args...);
  }
};

/// `function` for this processor. Rare ones save build time and size by having the baseline version alone.
template <auto function, bool is_common = true>
auto best_version() {
  if constexpr (is_common) {
    if (processor().vectors == InstructionSet::avx512) return &Versions<function>::avx512;
    if (processor().vectors == InstructionSet::avx2) return &Versions<function>::avx2;
  }
  return &Versions<function>::baseline;
}

}  // namespace ingot::cpu
