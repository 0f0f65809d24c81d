#include "backend/cpu/products/patches.hpp"

#include <algorithm>
#include <cstring>

#include "backend/cpu/kernel.hpp"
#include "backend/cpu/products/microkernel.hpp"

namespace ingot::cpu {
namespace {

using Axis = Geometry::Axis;

/// The same, with as few and as long lines as possible.
Geometry simplified(Geometry geometry) {
  std::erase_if(geometry.axes, [](const Axis& axis) { return axis.is_pointwise() && axis.input == 1; });
  if (!std::ranges::all_of(geometry.axes, &Axis::is_pointwise)) return geometry;
  return {1, {{geometry.rows(), geometry.rows()}}, geometry.groups, geometry.channels};
}

bool is_mostly_padding(const Geometry& geometry) {
  double growth = 1;
  for (const Axis& axis : geometry.axes) {
    if (axis.dilation > 1 && axis.kernel > 1)
      growth *= static_cast<double>(axis.covered()) / static_cast<double>(axis.input);
  }
  return growth > 1.5 && geometry.channels >= 64;
}

}  // namespace

Patches::Patches(Geometry geometry, const Conversion& conversion, bool may_part_taps)
    : geometry_(simplified(std::move(geometry))), conversion_(&conversion), rows_(geometry_.rows()) {
  const auto exact_bytes = static_cast<int64_t>(geometry_.channels * size_of(conversion.to()));
  group_bytes_ = rounded_up(exact_bytes, word_bytes);
  pixel_bytes_ = geometry_.groups * group_bytes_;
  pads_channels_ = group_bytes_ != exact_bytes;
  const bool converts = pads_channels_ || !conversion.changes_nothing();
  parts_taps_ = may_part_taps && !converts && is_mostly_padding(geometry_);
  needs_bands_ = converts || (!parts_taps_ && std::ranges::any_of(geometry_.axes, &Axis::is_padded));
  steps_.assign(geometry_.axes.size() + 1, pixel_bytes_);
  for (size_t i = geometry_.axes.size(); i-- > 0;) {
    steps_[i] = steps_[i + 1] * (needs_bands_ ? geometry_.axes[i].covered() : geometry_.axes[i].input);
  }
  list_segments();
}

void Patches::list_segments() {
  segment_offsets_ = {0};
  segment_words_ = group_bytes_ / word_bytes;
  window_bytes_ = pixel_bytes_;
  for (size_t i = geometry_.axes.size(); i-- > 0;) {
    const Axis& axis = geometry_.axes[i];
    const int64_t step = parts_taps_ ? 0 : axis.dilation * steps_[i + 1];
    window_bytes_ += (axis.kernel - 1) * step;
    const size_t inner = segment_offsets_.size();
    if (inner == 1 && step == segment_words_ * word_bytes) {
      segment_words_ *= axis.kernel;
      continue;
    }
    for (size_t next = inner; next < inner * axis.kernel; ++next) {
      segment_offsets_.push_back(segment_offsets_[next - inner] + step);
    }
  }
}

int64_t Patches::offset_of(int64_t row) const {
  int64_t offset = 0;
  for (size_t i = geometry_.axes.size(); i-- > 0;) {
    const Axis& axis = geometry_.axes[i];
    const int64_t rest = row < axis.output ? 0 : row / axis.output;
    offset += ((row - rest * axis.output) * axis.stride - (needs_bands_ ? 0 : axis.pad)) * steps_[i + 1];
    row = rest;
  }
  return offset + row * steps_.front();
}

void Patches::list_offsets(int64_t first_row, int64_t rows, int64_t* offsets) const {
  const Axis& line = geometry_.axes.back();
  int64_t left_in_line = line.output - first_row % line.output;
  for (int64_t done = 0; done < rows; left_in_line = line.output) {
    const int64_t end = std::min(rows, done + left_in_line);
    for (int64_t at = offset_of(first_row + done); done < end; at += line.stride * pixel_bytes_) offsets[done++] = at;
  }
}

void Patches::list_tap(int64_t tap, int64_t first_row, std::span<int64_t> offsets, int64_t outside) const {
  for (int64_t& offset : offsets) {
    offset = 0;
    int64_t row = first_row++;
    int64_t taps = tap;
    bool is_inside = true;
    for (size_t i = geometry_.axes.size(); i-- > 0;) {
      const Axis& axis = geometry_.axes[i];
      const int64_t at = row % axis.output * axis.stride + taps % axis.kernel * axis.dilation - axis.pad;
      is_inside = is_inside && at >= 0 && at < axis.input;
      offset += at * steps_[i + 1];
      row /= axis.output;
      taps /= axis.kernel;
    }
    offset = is_inside ? offset + row * steps_.front() : outside;
  }
}

int64_t Patches::rows_of_overlap() const {
  if (!needs_bands_) return 0;
  const double rows_per_byte = static_cast<double>(rows_) / static_cast<double>(geometry_.images * steps_.front());
  return static_cast<int64_t>(rows_per_byte * static_cast<double>(window_bytes_ - pixel_bytes_));
}

int64_t Patches::band_bytes(int64_t first_row, int64_t rows) const {
  return offset_of(first_row + rows - 1) - offset_of(first_row) + window_bytes_;
}

int64_t Patches::input_line(int64_t padded_line) const {
  int64_t line = 0;
  int64_t lines_within = 1;
  for (size_t i = geometry_.axes.size() - 1; i-- > 0;) {
    const Axis& axis = geometry_.axes[i];
    const int64_t at = padded_line % axis.covered() - axis.pad;
    if (at < 0 || at >= axis.input) return -1;
    padded_line /= axis.covered();
    line += at * lines_within;
    lines_within *= axis.input;
  }
  return line + padded_line * lines_within;
}

bool Patches::copy_band(const std::byte* input, int64_t first_row, int64_t rows, std::byte* band) const {
  const Axis& axis = geometry_.axes.back();
  const auto input_group_bytes = static_cast<int64_t>(geometry_.channels * size_of(conversion_->from()));
  const auto fill = [&](int64_t pixels) {
    if (pixels > 0) std::memset(band, conversion_->adds_128() ? 128 : 0, pixels * pixel_bytes_);
  };
  const int64_t first_pixel = offset_of(first_row) / pixel_bytes_;
  int64_t left = band_bytes(first_row, rows) / pixel_bytes_;
  if (pads_channels_) fill(left);
  bool overflows = false;
  for (int64_t line = first_pixel / axis.covered(), begin = first_pixel % axis.covered(); left > 0; ++line, begin = 0) {
    const int64_t end = std::min(axis.covered(), begin + left);
    const int64_t source = input_line(line);
    const int64_t inside = source < 0 ? end : std::clamp(axis.pad, begin, end);
    const int64_t outside = std::clamp(axis.pad + axis.input, inside, end);
    fill(inside - begin);
    band += (inside - begin) * pixel_bytes_;
    if (const int64_t count = (outside - inside) * groups(); count > 0) {
      const Rows from{input + (source * axis.input + inside - axis.pad) * groups() * input_group_bytes,
                      input_group_bytes};
      const Rows to{band, group_bytes_};
      overflows |= pads_channels_ ? (*conversion_)(from, to, count, geometry_.channels)
                                  : (*conversion_)(from, to, 1, count * geometry_.channels);
    }
    band += (outside - inside) * pixel_bytes_;
    fill(end - outside);
    band += (end - outside) * pixel_bytes_;
    left -= end - begin;
  }
  return overflows;
}

}  // namespace ingot::cpu
