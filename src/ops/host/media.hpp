// Decoders of images and sound. Each takes the bytes of one file, as a scalar string.
#pragma once

#include "ops/host/support.hpp"

namespace ingot {

/// A JPEG, PNG, GIF or BMP file as [height, width, channels], or a GIF as [frames, height, width, channels].
/// The file may also be a uint8 vector. `defines` has each of these sizes that is not fixed.
struct DecodeImage {
  static constexpr std::string_view name = "decode_image";
  static constexpr Nature nature = Nature::interpreted;
  /// What to do with a GIF: take it if it has one frame, take its first frame, take all frames, or refuse it.
  enum class Kind : std::uint8_t { still, first_frame, all_frames, refused };
  static constexpr std::string_view animation_names[] = {"still", "first_frame", "all_frames", "refused"};
  int64_t channels = 0;     ///< If 0, as many as the file has.
  DType dtype = DType::u8;  ///< Or uint16, or float32 in [0, 1].
  Kind animation = Kind::still;
  int64_t jpeg_shrink = 1;
  bool jpeg_accurate_dct = false;
  bool jpeg_smooth_chroma = true;
  bool jpeg_may_be_cut = false;
  Shape defines = {};
  Fields fields() {
    return {{"channels", &channels},
            {"dtype", &dtype},
            {"animation", EnumField(&animation, animation_names)},
            {"jpeg_shrink", &jpeg_shrink},
            {"jpeg_accurate_dct", &jpeg_accurate_dct},
            {"jpeg_smooth_chroma", &jpeg_smooth_chroma},
            {"jpeg_may_be_cut", &jpeg_may_be_cut},
            {"defines", &defines}};
  }
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;
};

/// The int64 height, width and channels that a JPEG file declares.
struct JpegShape {
  static constexpr std::string_view name = "jpeg_shape";
  static constexpr Nature nature = Nature::interpreted;
  static Fields fields() { return {}; }
  static Type infer(const Inference& in);
  static Tensor evaluate(const Evaluation& in);
};

/// A 16-bit PCM file as float32[samples, channels] in [-1, 1), and its int32 sample rate.
/// `defines` has each of the two sizes that is not fixed.
struct DecodeWav {
  static constexpr std::string_view name = "decode_wav";
  static constexpr Nature nature = Nature::interpreted;
  int64_t samples = -1;   ///< Unless negative, the sound is cut or padded with silence.
  int64_t channels = -1;  ///< Unless negative, channels are dropped or the last is repeated.
  Shape defines = {};
  Fields fields() { return {{"samples", &samples}, {"channels", &channels}, {"defines", &defines}}; }
  Types infer(const Inference& in) const;
  Tensors evaluate(const Evaluation& in) const;
};

}  // namespace ingot
