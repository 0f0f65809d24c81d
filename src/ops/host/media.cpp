#include "ops/host/media.hpp"

#include <algorithm>

#include "ops/host/media_formats.hpp"

namespace ingot {
namespace {

constexpr int64_t max_image_elements = int64_t{1} << 29;

/// `sizes`, with each negative one replaced by the next of `defines`.
Shape with_defined(const Ints& sizes, const Shape& defines) {
  Shape shape;
  size_t next = 0;
  for (const int64_t size : sizes) shape.push_back(size < 0 ? defined(defines, next++) : Dim(size));
  return shape;
}

Tensor gif_pixels(std::string_view file, const DecodeImage& op) {
  using Kind = DecodeImage::Kind;
  if (op.animation == Kind::refused) {
    throw Error({.cause = "a GIF would add an axis of frames, but an engine's tensors have one rank",
                 .fix = "pass another format, or export the model with expand_animations=False"});
  }
  if (op.channels != 0 && op.channels != 3) refuse_file("GIF", format("it has 3 channels, not {}", op.channels));
  Tensor frames = decode_gif(file, op.animation == Kind::first_frame);
  if (op.animation == Kind::all_frames) return frames;
  if (frames.shape()[0] != 1) refuse_file("GIF", "it is animated, where the model takes one image");
  return frames.reshaped({frames.shape().begin() + 1, frames.shape().end()});
}

Tensor pixels_of(std::string_view file, const DecodeImage& op) {
  if (file.starts_with("GIF8")) return gif_pixels(file, op);
  Tensor image;
  if (file.starts_with("\xff\xd8\xff")) {
    image = decode_jpeg(file, op);
  } else if (file.starts_with("\x89PNG\r\n\x1a\n")) {
    image = decode_png(file, op.channels, op.dtype != DType::u8);
  } else if (file.starts_with("BM")) {
    image = decode_bmp(file, op.channels);
  } else {
    throw Error({.cause = "the string is not a JPEG, PNG, GIF or BMP file", .fix = "pass the bytes of such a file"});
  }
  if (op.animation != DecodeImage::Kind::all_frames) return image;
  return image.reshaped({1, image.shape()[0], image.shape()[1], image.shape()[2]});
}

template <class T>
Tensor scaled(const Tensor& pixels, T factor) {
  Tensor result = pixels.cast(dtype_of<T>);
  for (T& value : std::span(result.data<T>(), result.size())) value *= factor;
  return result;
}

/// The contents of the first chunk called `name` in a RIFF file.
std::string_view wav_chunk(std::string_view file, std::string_view name) {
  for (size_t at = 12; at < file.size();) {
    const size_t size = number_at<std::uint32_t>(file, at + 4, "WAV");
    if (size > file.size() - at - 8) refuse_file("WAV", "it is cut short");
    if (file.substr(at, 4) == name) return file.substr(at + 8, size);
    at += 8 + size + size % 2;
  }
  refuse_file("WAV", format("it has no '{}' chunk", name));
}

}  // namespace

void refuse_file(std::string_view format_name, std::string_view problem) {
  throw Error({.cause = format("the {} file cannot be decoded: {}", format_name, problem),
               .fix = "pass all the bytes of a file that the model can read"});
}

Tensor blank_image(DType dtype, Ints shape) {
  int64_t count = 1;
  for (const int64_t size : shape) {
    count *= size;
    if (size <= 0 || count >= max_image_elements) refuse_file("image", format("it declares the shape {}", shape));
  }
  return {dtype, std::move(shape)};
}

Type DecodeImage::infer(const Inference& in) const {
  if (in[0].dtype != DType::u8 || in[0].rank() != 1) require_strings(in[0], 0);
  require(channels >= 0 && channels <= 4, "an image cannot have {} channels", channels);
  require(dtype == DType::u8 || dtype == DType::u16 || dtype == DType::f32, "pixels cannot be {}", dtype);
  require(jpeg_shrink > 0 && 8 % jpeg_shrink == 0, "a JPEG shrinks by 1, 2, 4 or 8, not {}", jpeg_shrink);
  Ints sizes(animation == Kind::all_frames ? 3 : 2, -1);
  sizes.push_back(channels > 0 ? channels : -1);
  return {dtype, with_defined(sizes, defines)};
}

Tensor DecodeImage::evaluate(const Evaluation& in) const {
  Tensor pixels = pixels_of(in[0].dtype() == DType::u8 ? in[0].bytes() : in[0].strings().front(), *this);
  if (pixels.dtype() == dtype) return pixels;
  if (dtype == DType::u16) return scaled<std::uint16_t>(pixels, 256);
  return scaled(pixels, pixels.dtype() == DType::u8 ? 1.0F / 255 : 1.0F / 65535);
}

Type JpegShape::infer(const Inference& in) {
  require_strings(in[0], 0);
  return {DType::i64, {3}};
}

Tensor JpegShape::evaluate(const Evaluation& in) { return vector_of(jpeg_shape(in[0].strings().front())); }

Types DecodeWav::infer(const Inference& in) const {
  require_strings(in[0], 0);
  return {{DType::f32, with_defined({samples, channels}, defines)}, {DType::i32, {}}};
}

Tensors DecodeWav::evaluate(const Evaluation& in) const {
  const std::string_view file = in[0].strings().front();
  if (file.size() < 12 || !file.starts_with("RIFF") || file.substr(8, 4) != "WAVE") {
    refuse_file("WAV", "it does not start as one");
  }
  const std::string_view header = wav_chunk(file, "fmt ");
  const auto field = [&](size_t offset) -> int64_t { return number_at<std::uint16_t>(header, offset, "WAV"); };
  const int64_t own_channels = field(2);
  if (field(0) != 1 || field(14) != 16 || own_channels == 0) refuse_file("WAV", "it is not 16-bit PCM");
  const std::string_view sound = wav_chunk(file, "data");
  const int64_t own_samples = std::ssize(sound) / (2 * own_channels);

  Tensor audio(DType::f32, {samples < 0 ? own_samples : samples, channels < 0 ? own_channels : channels});
  auto* next = audio.data<float>();
  for (int64_t sample = 0; sample < std::min(own_samples, audio.shape()[0]); ++sample) {
    for (int64_t channel = 0; channel < audio.shape()[1]; ++channel) {
      const int64_t place = sample * own_channels + std::min(channel, own_channels - 1);
      *next++ = static_cast<float>(number_at<std::int16_t>(sound, 2 * place, "WAV")) / 32768;
    }
  }
  return {audio, Tensor::of<std::int32_t>({}, {number_at<std::int32_t>(header, 4, "WAV")})};
}

}  // namespace ingot
