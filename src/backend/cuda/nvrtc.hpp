#pragma once

#include <string>

namespace ingot::cuda {

/// Names the machine code that `source` gives: it covers the kernel headers, the flags and the architecture.
/// It needs no NVRTC, so that an engine which holds its kernels loads without.
std::string kernel_key(const std::string& source, int architecture);

std::string nvrtc_version();

/// Returns a cubin. Safe to call from several threads.
std::string compile_to_cubin(const std::string& source, int architecture);

}  // namespace ingot::cuda
