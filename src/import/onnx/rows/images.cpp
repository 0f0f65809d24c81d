#include "import/onnx/table.hpp"
#include "ops/expr.hpp"
#include "ops/host/media.hpp"

namespace ingot::onnx {
namespace {

enum class Pixels : std::uint8_t { rgb, bgr, grey };

Values decode_image(Builder& b, OnnxNode& n) {
  using enum Pixels;
  const auto pixels = n.choice<Pixels>("pixel_format", {{"RGB", rgb}, {"BGR", bgr}, {"Grayscale", grey}});
  const DecodeImage op{.channels = 3,
                       .animation = DecodeImage::Kind::first_frame,
                       .jpeg_accurate_dct = true,
                       .defines = {b.fresh_size(), b.fresh_size()}};
  const Value image = b.emit(op, {n.input(0)});
  if (pixels != grey) return {pixels == bgr ? b.reverse(image, {2}) : image};
  // The luma weights of ITU-R BT.601, in 16-bit fixed point.
  const Expr weights(b, b.constant(Tensor::of<std::int32_t>({3}, {19595, 38470, 7471})));
  return {(((Expr(b, image).to(DType::i32) * weights).reduced(Fn::add, {2}) + 0x8000) >> 16).to(DType::u8)};
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"ImageDecoder", decode_image},
});

}  // namespace

OnnxOps image_ops() { return rows; }

}  // namespace ingot::onnx
