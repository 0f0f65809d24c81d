#include "c_api.hpp"

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace ingot::tf_op {

void* find_symbol(const char* name) {
  // Older releases keep the string functions in the second.
  for (const char* file : {"libtensorflow_framework.so.2", "libtensorflow_cc.so.2"}) {
    void* library = ::dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
    if (void* address = library ? ::dlsym(library, name) : nullptr) return address;
  }
  throw std::runtime_error(std::string("this TensorFlow lacks ") + name + "; Ingot needs release 2.16 or later");
}

const Api& tf() {
  static const Api api;
  return api;
}

void OwnedStatus::check() const {
  if (tf().GetCode(status_) != ok) throw std::runtime_error(tf().Message(status_));
}

}  // namespace ingot::tf_op
