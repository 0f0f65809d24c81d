#include <cstdlib>

#include "ops/host/media_formats.hpp"

namespace ingot {

/// Like TensorFlow, this reads the pixels as uncompressed, and 8 bits as gray whatever the palette holds.
Tensor decode_bmp(std::string_view file, int64_t channels) {
  const int64_t start = number_at<std::uint32_t>(file, 10, "BMP");
  const int64_t width = number_at<std::int32_t>(file, 18, "BMP");
  const int64_t signed_height = number_at<std::int32_t>(file, 22, "BMP");
  const int bits = number_at<std::uint16_t>(file, 28, "BMP");
  if (bits != 8 && bits != 24 && bits != 32) refuse_file("BMP", "it must have 8, 24 or 32 bits a pixel");
  const int64_t own_channels = bits / 8;
  if (channels == 0) channels = own_channels;
  if (channels < 3 && channels != own_channels) refuse_file("BMP", format("it cannot give {} channels", channels));

  const int64_t height = std::abs(signed_height);
  Tensor image = blank_image(DType::u8, {height, width, channels});
  const int64_t row_bytes = (width * own_channels + 3) / 4 * 4;
  if (start + row_bytes * height > std::ssize(file)) refuse_file("BMP", "it is cut short");
  char* next = image.data<char>();
  for (int64_t y = 0; y < height; ++y) {
    // Rows run from the bottom up, unless the height is negative.
    const char* pixel = &file[start + row_bytes * (signed_height < 0 ? y : height - 1 - y)];
    for (int64_t x = 0; x < width; ++x, pixel += own_channels) {
      for (int64_t c = 0; c < std::min<int64_t>(channels, 3); ++c) *next++ = pixel[own_channels == 1 ? 0 : 2 - c];
      if (channels == 4) *next++ = own_channels == 4 ? pixel[3] : '\xff';
    }
  }
  return image;
}

}  // namespace ingot
