// Element types and constants.
#pragma once

#include "import/tf/format/schema.hpp"
#include "ir/tensor.hpp"

namespace ingot::tf {

/// The type with this number in TensorFlow's DataType. Throws if Ingot has none like it.
DType to_dtype(int64_t type);

/// Whether a TensorProto's elements are strings, and those strings.
bool holds_strings(std::string_view message);
Names decode_strings(std::string_view message);

/// A numeric TensorProto. The result may borrow from `message`, which `owner` keeps alive.
Tensor decode_tensor(std::string_view message, std::shared_ptr<const void> owner);

}  // namespace ingot::tf
