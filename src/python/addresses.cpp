#include "addresses.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>

#include "arrays.hpp"
#include "base/error.hpp"
#include "ingot/stream.hpp"

namespace ingot::python {
namespace {

/// A script for a GPU may hand over GPU addresses on a machine where Ingot fell back to the CPU. The kernel can try an
/// address without crashing.
void require_host_memory(const Array& array) {
  if (array.size() == 0) return;
  std::array<char, 2> ends{};
  const iovec into{ends.data(), ends.size()};
  const std::array from{iovec{array.data(), 1}, iovec{array.data<char>() + array.bytes() - 1, 1}};
  const ssize_t read = ::process_vm_readv(::getpid(), &into, 1, from.data(), from.size(), 0);
  if (read == std::ssize(ends) || (read < 0 && errno != EFAULT)) return;
  throw Error({.cause = format("the engine is on the CPU, and there are no {} bytes of host memory at this address",
                               array.bytes()),
               .fix = "pass a host address, such as array.ctypes.data, or ask for the device 'cuda'"});
}

Array view_address(const std::string& where, std::string_view type_name, const Sizes& shape, std::uintptr_t address,
                   std::string_view device) {
  return located(where, [&] {
    const DType dtype = numeric_type_named(type_name);
    Array array(dtype, shape, std::bit_cast<const void*>(address), Device::named(device));
    if (!array.device().is_gpu()) require_host_memory(array);
    return array;
  });
}

}  // namespace

void bind_addresses(nb::module_& module) {
  module.def("view_address", view_address);
  module.def("current_device", [] { return Device::current().name(); });
  module.def(
      "synchronize",
      [](std::string_view device, std::uintptr_t stream) {
        synchronize(Device::named(device), std::bit_cast<Stream>(stream));
      },
      nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace ingot::python
