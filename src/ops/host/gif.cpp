#include <gif_lib.h>

#include <algorithm>

#include "ops/host/media_formats.hpp"

namespace ingot {
namespace {

int read_bytes(GifFileType* gif, GifByteType* to, int size) {
  auto& rest = *static_cast<std::string_view*>(gif->UserData);
  const size_t count = rest.copy(reinterpret_cast<char*>(to), size);
  rest.remove_prefix(count);
  return static_cast<int>(count);
}

[[noreturn]] void refuse_gif(int code) {
  const char* message = GifErrorString(code);
  refuse_file("GIF", message ? message : "it is damaged");
}

/// Draws frame `number` over `canvas`, which is `width` pixels wide and covers the frame's size but maybe not its
/// place.
void draw_frame(GifFileType& gif, int number, std::uint8_t* canvas, int64_t height, int64_t width) {
  const SavedImage& frame = gif.SavedImages[number];
  const GifImageDesc& area = frame.ImageDesc;
  const ColorMapObject* palette = area.ColorMap ? area.ColorMap : gif.SColorMap;
  if (!palette) refuse_file("GIF", "it has no palette");
  GraphicsControlBlock control{};
  DGifSavedExtensionToGCB(&gif, number, &control);
  for (int64_t y = 0; y < std::min<int64_t>(area.Height, height - area.Top); ++y) {
    for (int64_t x = 0; x < std::min<int64_t>(area.Width, width - area.Left); ++x) {
      const int index = frame.RasterBits[y * area.Width + x];
      if (index == control.TransparentColor) continue;
      if (index >= palette->ColorCount) refuse_file("GIF", "a pixel is outside its palette");
      const GifColorType colour = palette->Colors[index];
      std::ranges::copy(std::array{colour.Red, colour.Green, colour.Blue},
                        canvas + 3 * ((area.Top + y) * width + area.Left + x));
    }
  }
}

}  // namespace

Tensor decode_gif(std::string_view file, bool only_first_frame) {
  int code = 0;
  const auto close = [](GifFileType* gif) { DGifCloseFile(gif, nullptr); };
  const std::unique_ptr<GifFileType, decltype(close)> gif(DGifOpen(&file, read_bytes, &code));
  if (!gif) refuse_gif(code);
  if (DGifSlurp(gif.get()) != GIF_OK) refuse_gif(gif->Error);

  const int count = only_first_frame ? std::min(gif->ImageCount, 1) : gif->ImageCount;
  int64_t height = 0;
  int64_t width = 0;
  for (const SavedImage& frame : std::span(gif->SavedImages, count)) {
    height = std::max<int64_t>(height, frame.ImageDesc.Height);
    width = std::max<int64_t>(width, frame.ImageDesc.Width);
  }
  Tensor frames = blank_image(DType::u8, {count, height, width, 3});
  const int64_t size = height * width * 3;
  for (int number = 0; number < count; ++number) {
    std::uint8_t* canvas = frames.data<std::uint8_t>() + number * size;
    // As in TensorFlow, each frame starts from the one before, whatever the file says of disposing of that.
    if (number > 0) std::copy_n(canvas - size, size, canvas);
    draw_frame(*gif, number, canvas, height, width);
  }
  return frames;
}

}  // namespace ingot
