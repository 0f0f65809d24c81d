// One decoder for each image format. Each gives the pixels that TensorFlow gives, as uint8[height, width, channels]
// unless it says otherwise.
#pragma once

#include "ops/host/media.hpp"

namespace ingot {

Tensor decode_jpeg(std::string_view file, const DecodeImage& options);
Ints jpeg_shape(std::string_view file);
/// As uint16, if `is_deep`.
Tensor decode_png(std::string_view file, int64_t channels, bool is_deep);
/// [frames, height, width, 3]
Tensor decode_gif(std::string_view file, bool only_first_frame);
Tensor decode_bmp(std::string_view file, int64_t channels);

/// Zeros. Throws for a size that only a damaged or hostile file declares.
Tensor blank_image(DType dtype, Ints shape);

[[noreturn]] void refuse_file(std::string_view format_name, std::string_view problem);

/// The little-endian number at `offset`. Throws if the file ends before it does.
template <class T>
T number_at(std::string_view file, size_t offset, std::string_view format_name) {
  if (offset + sizeof(T) > file.size()) refuse_file(format_name, "it is cut short");
  T number;
  std::copy_n(&file[offset], sizeof(T), reinterpret_cast<char*>(&number));
  return number;
}

}  // namespace ingot
