// Loops over any ONNX data. As in ops/control_flow.hpp, a function may be called several times, or never.
#pragma once

#include "import/onnx/datum.hpp"

namespace ingot::onnx {

using LoopCondition = std::function<Value(const Data& state)>;
using LoopBody = std::function<Data(const Data& state)>;

/// Passes the state through `body` while `condition` holds. Ranks may change in the first two turns.
Data repeat(Builder& b, const Data& initial, const LoopCondition& condition, const LoopBody& body);

/// The same for `count` turns. The count and the number of the turn are int64 scalars.
Data repeat_times(Builder& b, Value count, const Data& initial,
                  const std::function<Data(Value turn, const Data& state)>& body);

/// `sequence` with one more item. Of the ranks that `item` may have, the calls must bring the first.
Datum appended(Builder& b, const Datum& sequence, const Datum& item);

/// The items along a new leading axis. `count` is their number, if that is known.
Value stacked(Builder& b, const Datum& sequence, const std::optional<Dim>& count = {});

}  // namespace ingot::onnx
