#pragma once

#include <dlfcn.h>

#include "base/error.hpp"

#define INGOT_QUOTE(name) #name

/// Inside a struct with a `library` handle: a member that points to the library's function of this name.
/// The name is expanded first, since NVIDIA's headers map many to versioned ones.
// NOLINTBEGIN(bugprone-macro-parentheses): it is a declaration
#define INGOT_IMPORT(name) \
  decltype(&::name) name = ::ingot::cuda::find_function<decltype(&::name)>(library, INGOT_QUOTE(name))
// NOLINTEND(bugprone-macro-parentheses)

namespace ingot::cuda {

template <class Function>
Function find_function(void* library, const char* name) {
  void* address = ::dlsym(library, name);
  require(address != nullptr, "NVIDIA's software here is too old: it lacks {}", name);
  return reinterpret_cast<Function>(address);
}

}  // namespace ingot::cuda
