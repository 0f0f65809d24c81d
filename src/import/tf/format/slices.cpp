#include "import/tf/format/slices.hpp"

#include <algorithm>
#include <bit>
#include <sstream>

#include "import/common/wire.hpp"
#include "import/tf/format/schema.hpp"

namespace ingot::tf {
namespace {

/// Big-endian in n bytes, of which the first n bits are set. A negative number is the complement of its complement.
std::string ordered_code(int64_t number) {
  const auto magnitude = static_cast<std::uint64_t>(number < 0 ? ~number : number);
  const size_t length = static_cast<size_t>(std::bit_width(magnitude)) / 7 + 1;
  if (length > sizeof(magnitude)) throw damaged("a slice lies outside its tensor");
  std::uint64_t bits = magnitude | ((std::uint64_t{1} << length) - 1) << (7 * length);
  if (number < 0) bits = ~bits;
  std::string code;
  for (size_t i = length; i-- > 0;) code += static_cast<char>(bits >> (8 * i));
  return code;
}

Strided place_in(const Box& outer, const Box& inner) {
  const Ints strides = strides_of(outer.sizes);
  return {offset_of(inner.starts, strides) - offset_of(outer.starts, strides), strides};
}

}  // namespace

Extents decode_extents(std::string_view message) {
  Extents extents;
  for_each_field(message, [&](const WireField& axis) {
    if (axis.number() != 1) return;
    Extent& extent = extents.emplace_back();
    for_each_field(axis.bytes(), [&](const WireField& field) {
      if (field.number() == 1) extent.start = field.integer();
      if (field.number() == 2) extent.length = field.integer();
    });
  });
  return extents;
}

Extents parse_extents(std::string_view text) {
  std::istringstream axes{std::string(text.substr(text.rfind(' ') + 1))};
  Extents extents;
  for (std::string axis; std::getline(axes, axis, ':');) {
    Extent& extent = extents.emplace_back();
    char comma = 0;
    if (axis != "-" && !(std::istringstream(axis) >> extent.start >> comma >> extent.length)) {
      throw damaged(format("'{}' does not describe a slice", text));
    }
  }
  return extents;
}

std::string slice_key(std::string_view name, const Extents& extents) {
  using namespace std::string_literals;
  // A zero, the name and its end mark, and the rank after the number of its bytes.
  std::string key = "\0"s.append(name).append("\0\1"s);
  key += extents.empty() ? "\0"s : std::string{'\1', static_cast<char>(extents.size())};
  for (const Extent& extent : extents) key += ordered_code(extent.start) + ordered_code(extent.length);
  return key;
}

Box box_of(const Extents& extents, const Ints& shape) {
  if (extents.size() != shape.size()) throw damaged("a slice does not have the rank of its tensor");
  Box box;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t start = box.starts.emplace_back(extents[axis].start);
    const int64_t size = box.sizes.emplace_back(extents[axis].length == -1 ? shape[axis] : extents[axis].length);
    if (start < 0 || size < 0 || size > shape[axis] || start > shape[axis] - size) {
      throw damaged("a slice lies outside its tensor");
    }
  }
  return box;
}

Box overlap(const Box& a, const Box& b) {
  Box box;
  for (size_t axis = 0; axis < a.starts.size(); ++axis) {
    const int64_t start = box.starts.emplace_back(std::max(a.starts[axis], b.starts[axis]));
    const int64_t stop = std::min(a.starts[axis] + a.sizes[axis], b.starts[axis] + b.sizes[axis]);
    box.sizes.push_back(std::max<int64_t>(stop - start, 0));
  }
  return box;
}

Tensor assembled(DType dtype, const Box& wanted, const std::vector<std::pair<Box, Tensor>>& parts) {
  int64_t covered = 0;
  for (const auto& [box, part] : parts) {
    if (part.dtype() != dtype || part.shape() != box.sizes) throw damaged("a slice does not fit its tensor");
    if (box == wanted) return part;
    covered += element_count(overlap(box, wanted).sizes);
  }
  if (covered != element_count(wanted.sizes)) throw damaged("the slices of a tensor do not cover it");
  Tensor result(dtype, wanted.sizes);
  for (const auto& [box, part] : parts) {
    const Box shared = overlap(box, wanted);
    copy_strided(shared.sizes, part, place_in(box, shared), result, place_in(wanted, shared));
    if (dtype == DType::string) result.retain(part.owner());
  }
  return result;
}

}  // namespace ingot::tf
