#include "ops/movement.hpp"
#include "ops/window.hpp"
#include "passes/rules.hpp"

namespace ingot {

std::optional<Value> interleave_phases(Builder& b, const Match& m) {
  const auto* conv = m.op.as<Conv>();
  if (!conv || conv->groups > 1 || element_count(conv->spacing) == 1 || !constant_of(m.inputs[1]) ||
      element_count(conv->window.strides) * element_count(conv->window.dilations) > 1) {
    return std::nullopt;
  }
  const auto rank = static_cast<int64_t>(conv->window.rank());
  const Dim& batch = m.type.shape.front();
  const Dim& outputs = m.type.shape.back();
  const Dim& channels = m.inputs[1].shape().back();
  Window plain = conv->window;
  Slice crop{Shape(rank + 2, 0), Ints(rank + 2, 1), m.type.shape};
  Shape missing_taps(rank + 2, 0);
  Shape split_filter = {outputs};  // [outputs, (taps, phase)..., channels]
  Shape interleaved = {batch};
  Ints phase_axes;
  Ints filter_order;
  Ints result_order = {0};
  for (int64_t axis = 0; axis < rank; ++axis) {
    // Starting up to s - 1 outputs early lines every phase up with the same inputs.
    const int64_t s = conv->spacing[axis];
    const Dim early = crop.starts[axis + 1] = (s - 1 - conv->window.pads[axis]) % s;
    plain.pads[axis] = (conv->window.pads[axis] + early) / s;
    plain.kernel[axis] = ceil_div(conv->window.kernel[axis], s).value();
    plain.output[axis] = ceil_div(conv->window.output[axis] + early, s);
    missing_taps[axis + 1] = plain.kernel[axis] * s - conv->window.kernel[axis];
    split_filter.insert(split_filter.end(), {plain.kernel[axis], s});
    interleaved.push_back(plain.output[axis] * s);
    phase_axes.push_back(2 * axis + 2);
    filter_order.push_back(2 * axis + 1);
    result_order.insert(result_order.end(), {axis + 1, rank + axis + 1});
  }
  const auto framed = [](const Dim& first, const Ints& middle, const Dim& last) {
    Shape shape = {first};
    shape.insert(shape.end(), middle.begin(), middle.end());
    shape.push_back(last);
    return shape;
  };
  split_filter.push_back(channels);
  interleaved.push_back(outputs);
  filter_order.insert(filter_order.begin(), 0);
  filter_order.insert(filter_order.begin(), phase_axes.begin(), phase_axes.end());
  filter_order.push_back(2 * rank + 1);
  result_order.push_back(2 * rank + 1);

  Value filter = b.reshape(b.pad(m.inputs[1], Shape(rank + 2, 0), missing_taps, 0.0), split_filter);
  filter = b.transpose(b.reverse(filter, phase_axes), filter_order);
  filter = b.reshape(filter, framed(outputs * element_count(conv->spacing), plain.kernel, channels));
  const Value phases = b.emit(Conv{plain, 1, Ints(rank, 1), conv->widens}, {m.inputs[0], filter});
  Shape split_result = framed(batch, conv->spacing, outputs);
  split_result.insert(split_result.begin() + 1, plain.output.begin(), plain.output.end());
  return b.emit(crop, {b.reshape(b.transpose(b.reshape(phases, split_result), result_order), interleaved)});
}

}  // namespace ingot
