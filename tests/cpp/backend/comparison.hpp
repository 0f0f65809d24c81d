#pragma once

#include <gtest/gtest.h>

#include "ingot/precision.hpp"
#include "ir/tensor.hpp"

namespace ingot::test {

/// Integers and booleans must be equal. Floats must have their NaNs and infinities in the same places, and elsewhere a
/// relative L2 error within the limit for their type and the precision.
testing::AssertionResult is_close(const Tensor& actual, const Tensor& expected, Precision precision);

}  // namespace ingot::test
