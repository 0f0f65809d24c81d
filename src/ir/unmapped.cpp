#include "ir/unmapped.hpp"

#include <algorithm>

#include "base/file.hpp"
#include "base/weak_map.hpp"

namespace ingot {
namespace {

struct Copy {
  std::weak_ptr<const void> mapping;  ///< Once it is gone, another file may lie at the same address.
  Tensor bytes;
};

std::shared_ptr<Copy> copy_of(const Tensor& tensor) {
  Tensor bytes(DType::u8, {std::ssize(tensor.bytes())});
  std::ranges::copy(tensor.bytes(), bytes.data<char>());
  release_pages(tensor.bytes(), tensor.owner());
  return std::make_shared<Copy>(Copy{tensor.owner(), std::move(bytes)});
}

}  // namespace

Tensor unmapped(const Tensor& tensor) {
  if (!is_mapping(tensor.owner())) return tensor;
  static WeakMap<std::pair<const void*, size_t>, Copy> copies;
  const auto copy = copies.update({tensor.data(), tensor.bytes().size()}, [&](const std::shared_ptr<Copy>& earlier) {
    return earlier && !earlier->mapping.expired() ? earlier : copy_of(tensor);
  });
  return {tensor.dtype(), tensor.shape(), copy->bytes.bytes(), copy};
}

Op unmapped(const Op& op) {
  const auto is_mapped = [](const Field& field) {
    Tensor* const* tensor = std::get_if<Tensor*>(&field.value);
    return tensor && is_mapping((*tensor)->owner());
  };
  if (std::ranges::none_of(op.fields(), is_mapped)) return op;
  return op.edited([](const Fields& fields) {
    for (const Field& field : fields) {
      if (Tensor* const* tensor = std::get_if<Tensor*>(&field.value)) **tensor = unmapped(**tensor);
    }
  });
}

}  // namespace ingot
