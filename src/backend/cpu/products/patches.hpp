// The left operand of a product: for each row, the input pixels under a window.
#pragma once

#include "backend/cpu/jit/conversion.hpp"
#include "backend/cpu/products/geometry.hpp"

namespace ingot::cpu {

/// Says where the microkernels find each row. They read the input in place if they can. If it needs padding or another
/// type, each thread first copies the band of pixels that its next rows read.
class Patches {
 public:
  /// `may_part_taps` says that the product can sum one tap after another.
  Patches(Geometry geometry, const Conversion& conversion, bool may_part_taps);

  int64_t rows() const { return rows_; }
  int64_t groups() const { return geometry_.groups; }
  int64_t group_bytes() const { return group_bytes_; }
  /// As in Tile.
  const Ints& segment_offsets() const { return segment_offsets_; }
  int64_t segment_words() const { return segment_words_; }

  bool needs_bands() const { return needs_bands_; }
  /// How many rows read as many new pixels as two neighbouring bands share.
  int64_t rows_of_overlap() const;
  int64_t band_bytes(int64_t first_row, int64_t rows) const;
  /// Copies what these rows read. Returns whether a value overflowed float16.
  bool copy_band(const std::byte* input, int64_t first_row, int64_t rows, std::byte* band) const;

  /// The offset of a row in the input, or else in a band that starts at row 0.
  int64_t offset_of(int64_t row) const;
  void list_offsets(int64_t first_row, int64_t rows, int64_t* offsets) const;

  /// Under a wide dilation most taps meet padding. Then there are no bands, and each tap is a segment with rows of its
  /// own.
  bool parts_taps() const { return parts_taps_; }
  int64_t pixel_bytes() const { return pixel_bytes_; }
  /// Where in the input each row's tap lies, or `outside`.
  void list_tap(int64_t tap, int64_t first_row, std::span<int64_t> offsets, int64_t outside) const;

 private:
  void list_segments();
  /// The number of the input line that lies at a line of the padded images, or -1.
  int64_t input_line(int64_t padded_line) const;

  Geometry geometry_;
  const Conversion* conversion_;
  int64_t rows_;
  int64_t group_bytes_;
  int64_t pixel_bytes_;
  bool pads_channels_;
  bool parts_taps_;
  bool needs_bands_;
  Ints steps_;  ///< The bytes between images, and then along each axis.
  Ints segment_offsets_;
  int64_t segment_words_ = 0;
  int64_t window_bytes_ = 0;  ///< From the start of a row to the end of its last pixel.
};

}  // namespace ingot::cpu
