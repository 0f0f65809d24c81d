#include "backend/cpu/tiles/simd.hpp"

#include <dnnl.h>

namespace ingot::cpu {

InstructionSet instruction_set() {
  // Each of oneDNN's values holds the bits of the sets that it includes.
  const auto has = [found = dnnl_get_effective_cpu_isa()](dnnl_cpu_isa_t set) { return (found & set) == set; };
  if (has(dnnl_cpu_isa_avx512_core)) return InstructionSet::avx512;
  return has(dnnl_cpu_isa_avx2) ? InstructionSet::avx2 : InstructionSet::baseline;
}

}  // namespace ingot::cpu
