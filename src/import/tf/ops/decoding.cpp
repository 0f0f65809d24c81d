// Between strings and what they encode: numbers, characters, records, images and sound.
#include <algorithm>

#include "import/tf/ops/strings.hpp"
#include "ops/host/csv.hpp"
#include "ops/host/media.hpp"
#include "ops/host/numbers.hpp"
#include "ops/host/unicode.hpp"

namespace ingot::tf {
namespace {

Values as_string(Builder& b, TfNode& n) {
  using Kind = PrintNumbers::Kind;
  const bool is_shortest = n.flag("shortest");
  const Kind notation = n.flag("scientific") ? Kind::scientific : is_shortest ? Kind::shortest : Kind::fixed;
  const PrintNumbers op{bytes_attribute(n, "fill", ""), n.integer("width", -1), n.integer("precision", -1), notation};
  return {b.emit(op, {n.input(0)})};
}

Values to_number(Builder& b, TfNode& n) {
  return {b.emit(ParseNumbers{n.dtype("out_type", DType::f32)}, {n.input(0)})};
}

Values format_tensors(Builder& b, TfNode& n) {
  std::string rest = bytes_attribute(n, "template", "%s");
  const std::string placeholder = bytes_attribute(n, "placeholder", "%s");
  const PrintTensor print{n.integer("summarize", 3)};
  const auto literal = [&](const std::string& text) { return b.constant(Tensor::of_strings({}, {&text, 1})); };
  Values pieces;
  for (size_t i = 0; i < n.data().size(); ++i) {
    const size_t end = rest.find(placeholder);
    require(end != std::string::npos, "its template has fewer placeholders than its {} inputs", n.data().size());
    pieces.insert(pieces.end(), {literal(rest.substr(0, end)), b.emit(print, {n.input(i)})});
    rest.erase(0, end + placeholder.size());
  }
  pieces.push_back(literal(rest));
  return {join_strings(b, pieces, "")};
}

Values decode_raw(Builder& b, TfNode& n) {
  DecodeRaw op{n.dtype("out_type"), !n.flag("little_endian", true), {}};
  if (n.data().size() == 1) {
    op.size = op.defines = {b.fresh_size()};
  } else {
    const Dim bytes = b.count_of(n.input(1));
    const auto width = static_cast<int64_t>(size_of(op.dtype));
    op.size = {ceil_div(bytes, width)};
    b.checks.equal(bytes, op.size[0] * width, "the length is {} bytes, but whole elements take {}");
  }
  return {b.emit(op, {n.input(0)})};
}

Values decode_csv(Builder& b, TfNode& n) {
  n.waive({"OUT_TYPE"});
  const DecodeCsv op{bytes_attribute(n, "field_delim", ","), n.flag("use_quote_delim", true),
                     bytes_attribute(n, "na_value", ""), n.integers("select_cols")};
  return b.emit_all(op, n.inputs());
}

BadText bad_text(TfNode& n) {
  const Names names(std::begin(errors_names), std::end(errors_names));
  return static_cast<BadText>(std::ranges::find(names, n.choice("errors", names, "replace")) - names.begin());
}

/// The code points, their int64 splits, and their offsets.
Values code_points(Builder& b, TfNode& n) {
  n.choice("input_encoding", {"UTF-8", "utf-8", "UTF8", "utf8"});
  const DecodeUnicode op{bad_text(n), n.integer("replacement_char", 0xfffd), n.flag("replace_control_characters"),
                         fresh_sizes(b, 1)};
  return b.emit_all(op, {as_vector(b, n.input(0))});
}

Value encoded(Builder& b, TfNode& n, Value codes, Value splits, BadText errors) {
  const Names encodings = {"UTF-8", "UTF-16-BE", "UTF-32-BE"};
  const auto encoding = std::ranges::find(encodings, n.choice("output_encoding", encodings)) - encodings.begin();
  const EncodeUnicode op{static_cast<EncodeUnicode::Encoding>(encoding), errors, n.integer("replacement_char", 0xfffd)};
  return b.emit(op, {codes, b.cast(splits, DType::i64)});
}

Values unicode_decode(Builder& b, TfNode& n) {
  const Values parts = code_points(b, n);
  return {b.cast(parts[1], n.dtype("Tsplits", DType::i64)), parts[0], parts[2]};
}

Values unicode_encode(Builder& b, TfNode& n) {
  n.waive({"Tsplits"});
  return {encoded(b, n, n.input(0), n.input(1), bad_text(n))};
}

Values unicode_transcode(Builder& b, TfNode& n) {
  const Values parts = code_points(b, n);
  return {b.reshape(encoded(b, n, parts[0], parts[1], BadText::replace), n.input(0).shape())};
}

using Animation = DecodeImage::Kind;

/// Each of TensorFlow's image decoders takes every format.
Value image(Builder& b, TfNode& n, Animation animation) {
  const DecodeImage op{
      .channels = animation == Animation::all_frames ? 3 : n.integer("channels", 0),
      .dtype = n.dtype("dtype", DType::u8),
      .animation = animation,
      .jpeg_shrink = n.integer("ratio", 1),
      .jpeg_accurate_dct = n.choice("dct_method", {"", "INTEGER_FAST", "INTEGER_ACCURATE"}, "") == "INTEGER_ACCURATE",
      .jpeg_smooth_chroma = n.flag("fancy_upscaling", true),
      .jpeg_may_be_cut = n.flag("try_recover_truncated"),
      .defines = fresh_sizes(b, animation == Animation::all_frames || n.integer("channels", 0) == 0 ? 3 : 2)};
  // A file that is cut short gives either every row or an error, so no fraction of them is ever weighed.
  n.waive({"acceptable_fraction"});
  return b.emit(op, {n.input(0)});
}

template <Animation animation>
Values decode_image(Builder& b, TfNode& n) {
  return {image(b, n, animation)};
}

Values decode_any_image(Builder& b, TfNode& n) {
  return {image(b, n, n.flag("expand_animations", true) ? Animation::refused : Animation::first_frame)};
}

Values decode_and_crop(Builder& b, TfNode& n) {
  const Shape window = n.sizes(1, "the crop window");
  require(window.size() == 4, "the crop window has {} numbers instead of 4", window.size());
  return {b.narrow(b.narrow(image(b, n, Animation::still), 0, window[0], window[2]), 1, window[1], window[3])};
}

Values jpeg_shape(Builder& b, TfNode& n) {
  return {b.cast(b.emit(JpegShape{}, {n.input(0)}), n.dtype("output_type", DType::i32))};
}

Values decode_wav(Builder& b, TfNode& n) {
  DecodeWav op{n.integer("desired_samples", -1), n.integer("desired_channels", -1)};
  op.defines = fresh_sizes(b, (op.samples < 0 ? 1 : 0) + (op.channels < 0 ? 1 : 0));
  return b.emit_all(op, {n.input(0)});
}

constexpr TfOp rows[] = {
    {"AsString", as_string},
    {"DecodeAndCropJpeg", decode_and_crop},
    {"DecodeBmp", decode_image<Animation::still>},
    {"DecodeCSV", decode_csv},
    {"DecodeGif", decode_image<Animation::all_frames>},
    {"DecodeImage", decode_any_image},
    {"DecodeJpeg", decode_image<Animation::still>},
    {"DecodePaddedRaw", decode_raw},
    {"DecodePng", decode_image<Animation::still>},
    {"DecodeRaw", decode_raw},
    {"DecodeWav", decode_wav, "audio sample_rate"},
    {"ExtractJpegShape", jpeg_shape},
    {"StringFormat", format_tensors},
    {"StringToNumber", to_number},
    {"UnicodeDecode", unicode_decode, "row_splits char_values"},
    {"UnicodeDecodeWithOffsets", unicode_decode, "row_splits char_values char_to_byte_starts"},
    {"UnicodeEncode", unicode_encode},
    {"UnicodeTranscode", unicode_transcode},
};

}  // namespace

std::span<const TfOp> decoding_ops() { return rows; }

}  // namespace ingot::tf
