#include <cstdio>
// libjpeg's headers need the one above, and this order.
#include <jpeglib.h>
// Its message codes.
#include <jerror.h>

#include "ops/host/media_formats.hpp"

namespace ingot {
namespace {

/// libjpeg's state, with the header read. Its errors unwind through the library as exceptions.
class JpegReader {
 public:
  JpegReader(std::string_view file, bool may_be_cut) {
    info.err = jpeg_std_error(&errors_);
    errors_.error_exit = throw_error;
    errors_.emit_message = may_be_cut ? ignore_message : throw_if_cut;
    jpeg_create_decompress(&info);
    destroyer_.reset(&info);
    jpeg_mem_src(&info, reinterpret_cast<const unsigned char*>(file.data()), file.size());
    jpeg_read_header(&info, TRUE);
  }

  jpeg_decompress_struct info{};

 private:
  [[noreturn]] static void throw_error(j_common_ptr common) {
    std::array<char, JMSG_LENGTH_MAX> message{};
    common->err->format_message(common, message.data());
    refuse_file("JPEG", message.data());
  }
  static void ignore_message(j_common_ptr /*common*/, int /*level*/) {}
  static void throw_if_cut(j_common_ptr common, int /*level*/) {
    if (common->err->msg_code == JWRN_JPEG_EOF) throw_error(common);
  }

  jpeg_error_mgr errors_{};
  std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> destroyer_{nullptr, jpeg_destroy_decompress};
};

/// Adobe's files store the inks inverted.
Tensor rgb_of_inks(const Tensor& inks, bool is_inverted) {
  Tensor image(DType::u8, {inks.shape()[0], inks.shape()[1], 3});
  const auto light = [&](int64_t i) { return inks.data<std::uint8_t>()[i] ^ (is_inverted ? 0 : 255); };
  for (int64_t i = 0; i < image.size(); ++i) {
    image.data<std::uint8_t>()[i] = light(i / 3 * 4 + i % 3) * light(i / 3 * 4 + 3) / 255;
  }
  return image;
}

}  // namespace

Ints jpeg_shape(std::string_view file) {
  const JpegReader reader(file, false);
  return {reader.info.image_height, reader.info.image_width, reader.info.num_components};
}

Tensor decode_jpeg(std::string_view file, const DecodeImage& options) {
  JpegReader reader(file, options.jpeg_may_be_cut);
  jpeg_decompress_struct& info = reader.info;
  const int64_t channels = options.channels > 0 ? options.channels : std::min(info.num_components, 3);
  if (channels != 1 && channels != 3) refuse_file("JPEG", format("it gives 1 or 3 channels, not {}", channels));
  const bool has_inks = channels == 3 && (info.jpeg_color_space == JCS_CMYK || info.jpeg_color_space == JCS_YCCK);
  info.out_color_space = channels == 1 ? JCS_GRAYSCALE : has_inks ? JCS_CMYK : JCS_RGB;
  info.do_fancy_upsampling = options.jpeg_smooth_chroma ? TRUE : FALSE;
  info.dct_method = options.jpeg_accurate_dct ? JDCT_ISLOW : JDCT_IFAST;
  info.scale_num = 1;
  info.scale_denom = options.jpeg_shrink;
  jpeg_calc_output_dimensions(&info);

  Tensor image = blank_image(DType::u8, {info.output_height, info.output_width, info.output_components});
  jpeg_start_decompress(&info);
  while (info.output_scanline < info.output_height) {
    JSAMPROW row = image.data<JSAMPLE>() + int64_t{info.output_scanline} * info.output_width * info.output_components;
    jpeg_read_scanlines(&info, &row, 1);
  }
  return has_inks ? rgb_of_inks(image, info.saw_Adobe_marker != FALSE) : image;
}

}  // namespace ingot
