// Passes tensors between TensorFlow and an engine. Numbers are not copied.
#pragma once

#include "c_api.hpp"
#include "ingot/array.hpp"

namespace ingot::tf_op {

Array input_of(Call* call, int index);
void set_output(Call* call, int index, const Array& result);

}  // namespace ingot::tf_op
