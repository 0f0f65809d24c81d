#include "backend/cpu/processor.hpp"

#include <dnnl.h>

namespace ingot::cpu {

const Processor& processor() {
  static const Processor found = []() -> Processor {
    // Each of oneDNN's values holds the bits of the sets that it includes.
    const auto has = [best = dnnl_get_effective_cpu_isa()](dnnl_cpu_isa_t set) { return (best & set) == set; };
    if (has(dnnl_cpu_isa_avx512_core)) {
      return {InstructionSet::avx512, has(dnnl_cpu_isa_avx512_core_vnni), has(dnnl_cpu_isa_avx512_core_bf16),
              has(dnnl_cpu_isa_avx512_core_amx)};
    }
    return {has(dnnl_cpu_isa_avx2) ? InstructionSet::avx2 : InstructionSet::baseline, has(dnnl_cpu_isa_avx2_vnni),
            false, false};
  }();
  return found;
}

}  // namespace ingot::cpu
