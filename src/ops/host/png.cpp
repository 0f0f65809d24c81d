#include <png.h>

#include "ops/host/media_formats.hpp"

namespace ingot {
namespace {

/// libpng's state. Its errors unwind through the library as exceptions.
struct PngReader {
  explicit PngReader(std::string_view file) : rest(file) {
    require(info != nullptr, "there is not enough memory to decode a PNG file");
    png_set_read_fn(png, &rest, read);
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }

  static void read(png_structp png, png_bytep to, size_t size) {
    auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
    if (size > rest.size()) refuse_file("PNG", "it is cut short");
    rest.remove_prefix(rest.copy(reinterpret_cast<char*>(to), size));
  }
  static void throw_error(png_structp /*png*/, png_const_charp message) { refuse_file("PNG", message); }
  static void ignore_warning(png_structp /*png*/, png_const_charp /*message*/) {}

  std::string_view rest;
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, throw_error, ignore_warning);
  png_infop info = png_create_info_struct(png);
};

/// Asks libpng for `channels`, or for the file's own if that is 0, with 8 bits each or, if `is_deep`, the file's 16.
void request_layout(png_structp png, png_infop info, int64_t channels, bool is_deep) {
  const int depth = png_get_bit_depth(png, info);
  const int colour = png_get_color_type(png, info);
  const bool has_palette = colour == PNG_COLOR_TYPE_PALETTE;
  const bool has_alpha = (colour & PNG_COLOR_MASK_ALPHA) != 0;
  const bool is_gray = (colour & PNG_COLOR_MASK_COLOR) == 0;
  const bool has_clear_colour = png_get_valid(png, info, PNG_INFO_tRNS) != 0;
  if (channels == 0) channels = has_palette ? (has_clear_colour ? 4 : 3) : png_get_channels(png, info);

  if (channels % 2 == 1) {
    if (has_alpha || has_clear_colour) png_set_strip_alpha(png);
  } else if (has_clear_colour) {
    png_set_tRNS_to_alpha(png);
  } else if (!has_alpha) {
    png_set_add_alpha(png, (1U << depth) - 1, PNG_FILLER_AFTER);
  }
  is_deep ? png_set_swap(png) : png_set_strip_16(png);
  png_set_packing(png);
  png_set_interlace_handling(png);
  if (has_palette) png_set_palette_to_rgb(png);
  if (is_gray && depth < 8) png_set_expand_gray_1_2_4_to_8(png);
  if (channels < 3 && !is_gray) png_set_rgb_to_gray(png, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
  if (channels >= 3 && is_gray) png_set_gray_to_rgb(png);
}

}  // namespace

Tensor decode_png(std::string_view file, int64_t channels, bool is_deep) {
  const PngReader reader(file);
  png_read_info(reader.png, reader.info);
  request_layout(reader.png, reader.info, channels, is_deep);
  png_read_update_info(reader.png, reader.info);

  Tensor image = blank_image(png_get_bit_depth(reader.png, reader.info) == 16 ? DType::u16 : DType::u8,
                             {png_get_image_height(reader.png, reader.info),
                              png_get_image_width(reader.png, reader.info), png_get_channels(reader.png, reader.info)});
  std::vector<png_bytep> rows(image.shape()[0]);
  for (size_t y = 0; y < rows.size(); ++y) rows[y] = image.data<png_byte>() + y * (image.bytes().size() / rows.size());
  png_read_image(reader.png, rows.data());
  png_read_end(reader.png, reader.info);
  if (!is_deep || image.dtype() == DType::u16) return image;

  Tensor deep = image.cast(DType::u16);
  for (std::uint16_t& value : std::span(deep.data<std::uint16_t>(), deep.size())) value *= 257;
  return deep;
}

}  // namespace ingot
