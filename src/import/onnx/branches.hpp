// Branches over any ONNX data. As in ops/control_flow.hpp, a function may be called several times, or never.
#pragma once

#include "import/onnx/datum.hpp"

namespace ingot::onnx {

using Branch = std::function<Data()>;

/// Results whose ranks differ between the branches become `either`s.
Data branch(Builder& b, Value condition, const Branch& then_branch, const Branch& else_branch);

/// The same between two readings of one node, such as for each rank that its input may have. If one of them cannot be
/// imported, as is usual, only the calls that would take it fail.
Data fork(Builder& b, Value condition, const Branch& if_true, const Branch& if_false);

/// Runs `use` on the plain datum that `x` turns out to be.
Data for_each_reading(Builder& b, const Datum& x, const std::function<Data(const Datum&)>& use);

}  // namespace ingot::onnx
