// Attributes that describe how images and lists of sizes are laid out.
#pragma once

#include "import/tf/node.hpp"

namespace ingot::tf {

/// A node's data_format. Ingot's own image ops take channels last.
class Layout {
 public:
  explicit Layout(TfNode& n)
      : channels_first_(n.choice("data_format", {"NHWC", "NCHW", "NDHWC", "NCDHW"}, "NHWC").starts_with("NC")) {}

  int64_t channel_axis() const { return channels_first_ ? 1 : -1; }
  Value to_channels_last(Builder& b, Value x) const { return b.move_axis(x, channel_axis(), -1); }
  Value from_channels_last(Builder& b, Value x) const { return b.move_axis(x, -1, channel_axis()); }

  /// Of a list with an entry for each axis, those for the spatial axes.
  template <class T>
  std::vector<T> spatial(const std::vector<T>& all) const {
    require(all.size() >= 3, "{} has no entries for spatial axes", all);
    return {all.begin() + (channels_first_ ? 2 : 1), all.end() - (channels_first_ ? 0 : 1)};
  }
  /// The same, for an attribute that may be absent, and whose batch and channel entries must be `neutral`.
  Ints spatial_only(const Ints& all, int64_t neutral, std::string_view what) const {
    if (all.empty()) return {};
    if (all.front() != neutral || channel(all) != neutral) refuse(format("{} across the batch or the channels", what));
    return spatial(all);
  }
  template <class T>
  const T& channel(const std::vector<T>& all) const {
    return all[normalized_axis(channel_axis(), all.size())];
  }

 private:
  bool channels_first_;
};

/// The amounts in a flattened [axes, 2] table of paddings or crops.
template <class T>
struct Margins {
  explicit Margins(const std::vector<T>& pairs) {
    require(pairs.size() % 2 == 0, "the amounts {} do not come in pairs", pairs);
    for (size_t i = 0; i < pairs.size(); ++i) (i % 2 == 0 ? before : after).push_back(pairs[i]);
  }
  std::vector<T> before;
  std::vector<T> after;
};

}  // namespace ingot::tf
