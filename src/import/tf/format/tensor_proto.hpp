// Element types and constants.
#pragma once

#include "import/tf/format/schema.hpp"
#include "ir/tensor.hpp"

namespace ingot::tf {

/// The type with this number in TensorFlow's DataType. Throws if Ingot has none like it.
DType to_dtype(int64_t type);

/// A TensorProto may leave out the repeats of its last element. Where that saves much, `listed` is only the flat start
/// of the tensor.
struct StoredConstant {
  Tensor listed;
  Ints shape;
};

/// The type of each part, if `type` is complex.
std::optional<DType> complex_part_dtype(int64_t type);
/// A TensorProto, if it is complex, with a last axis for the two parts.
std::optional<StoredConstant> decode_complex_tensor(std::string_view message, std::shared_ptr<const void> owner);

/// Strings stored as all their lengths, then `gap` bytes, then all their bytes. The result points into `bytes`.
Tensor decode_packed_strings(const Ints& shape, std::string_view bytes, size_t gap, std::shared_ptr<const void> owner);

/// A TensorProto. The result may borrow from `message`, which `owner` keeps alive.
StoredConstant decode_tensor(std::string_view message, std::shared_ptr<const void> owner);

}  // namespace ingot::tf
