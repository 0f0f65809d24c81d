#include "runtime/arguments.hpp"

#include <numeric>

#include "base/coded.hpp"
#include "runtime/ports.hpp"

namespace ingot {
namespace {

/// Kernels load and store vectors of this many bytes.
constexpr std::size_t gpu_alignment = 16;

std::uintptr_t address_of(const Array& array) { return reinterpret_cast<std::uintptr_t>(array.data()); }

std::size_t alignment_for(const Array& array) {
  return array.device().is_gpu() ? gpu_alignment : size_of(array.dtype());
}

/// NumPy takes any byte but 0 for true, as in a view of a uint8 mask. Kernels need a 1.
Array with_plain_booleans(const Array& array) {
  const std::span bytes(array.data<const std::uint8_t>(), array.size());
  if (std::reduce(bytes.begin(), bytes.end(), std::uint8_t{0}, std::bit_or()) <= 1) return array;
  Array plain(DType::boolean, array.shape());
  std::ranges::copy(bytes, plain.data<bool>());
  return plain;
}

/// A model may have hundreds of inputs, and an error stays a few lines long.
std::string abridged(std::vector<std::string> items) {
  constexpr std::size_t shown = 8;
  if (items.size() <= shown) return format("{}", fmt::join(items, ", "));
  const std::size_t hidden = items.size() - shown;
  items.resize(shown);
  return format("{} and {} more", fmt::join(items, ", "), hidden);
}

}  // namespace

void refuse_names(std::string_view role, const std::vector<TensorInfo>& expected,
                  const std::vector<std::string>& given) {
  std::vector<std::string> unknown;
  for (const std::string& name : given) {
    if (std::ranges::count(expected, name, &TensorInfo::name) == 0) unknown.push_back(format("'{}'", name));
  }
  std::vector<std::string> missing;
  std::vector<std::string> wanted;
  for (const TensorInfo& tensor : expected) {
    if (std::ranges::count(given, tensor.name) == 0) missing.push_back(format("'{}'", tensor.name));
    wanted.push_back(format("'{}' ({})", tensor.name, tensor.type_text()));
  }
  std::string cause = unknown.empty() ? format("nothing was given for {}", abridged(missing))
                                      : format("the model has no {} named {}", role, abridged(unknown));
  if (given.size() > expected.size() || unknown.empty()) {
    cause +=
        format("; it has {} {}{} and got {}", expected.size(), role, expected.size() == 1 ? "" : "s", given.size());
  }
  throw Error({.where = format("the {}s", role),
               .cause = cause,
               .fix = wanted.empty() ? "pass none" : format("pass {}", abridged(wanted))});
}

std::vector<Array> conform_inputs(const std::vector<TensorInfo>& inputs, const Arrays& given) {
  const auto is_left_out = [&](const TensorInfo& input) { return input.is_optional && !given.contains(input.name); };
  Arrays completed;
  for (const TensorInfo& input : inputs) {
    if (is_left_out(input)) completed.emplace(input.name, packed_input(input, nullptr));
  }
  if (!completed.empty()) completed.insert(given.begin(), given.end());
  std::vector<Array> arrays = in_model_order("input", inputs, completed.empty() ? given : completed);
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    if (arrays[i].dtype() == DType::boolean && !arrays[i].device().is_gpu()) arrays[i] = with_plain_booleans(arrays[i]);
    const bool is_list = inputs[i].is_sequence || inputs[i].is_optional;
    if (is_list ? is_left_out(inputs[i]) : arrays[i].dtype() == inputs[i].dtype) continue;
    arrays[i] = located(format("input '{}'", inputs[i].name),
                        [&] { return is_list ? packed_input(inputs[i], &arrays[i]) : arrays[i].as(inputs[i].dtype); });
  }
  return arrays;
}

bool is_in_place(const Array& array, Device device) {
  return array.device() == device && address_of(array) % alignment_for(array) == 0;
}

void require_buffer(std::string_view role, const TensorInfo& tensor, const Array& array, Device device) {
  const auto refuse = [&](std::string cause, std::string_view fix) {
    throw Error({.where = format("{} '{}'", role, tensor.name),
                 .cause = std::move(cause),
                 .fix = format("{}, or use run(), which converts and copies", fix)});
  };
  if (array.dtype() != tensor.dtype && array.dtype() != storage_of(tensor.dtype)) {
    refuse(format("it is {} but must be {}", array.dtype(), tensor.dtype), "pass a buffer of that type");
  }
  if (array.device() != device) {
    refuse(format("it is on {} but the engine is on {}", array.device().name(), device.name()), "move it there");
  }
  if (!is_in_place(array, device)) {
    refuse(format("its address is not a multiple of {} bytes", alignment_for(array)), "pass a whole allocation");
  }
}

bool overlap(const Array& a, const Array& b) {
  return std::max(address_of(a), address_of(b)) < std::min(address_of(a) + a.bytes(), address_of(b) + b.bytes());
}

}  // namespace ingot
