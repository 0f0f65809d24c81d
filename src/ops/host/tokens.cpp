#include "ops/host/tokens.hpp"

#include <algorithm>

namespace ingot {
namespace {

using Pieces = std::vector<std::string_view>;

/// Far above any real n-gram, and low enough that padding cannot exhaust memory.
constexpr int64_t max_ngram_width = 1 << 12;

void split_at_any_byte(std::string_view text, std::string_view separators, bool skips_empty, Pieces& pieces) {
  if (separators.empty()) {
    for (const char& byte : text) pieces.emplace_back(&byte, 1);
    return;
  }
  if (text.empty()) return;
  for (size_t start = 0, end = 0; end != std::string_view::npos; start = end + 1) {
    end = text.find_first_of(separators, start);
    const std::string_view piece = text.substr(start, end - start);
    if (!piece.empty() || !skips_empty) pieces.push_back(piece);
  }
}

void split_at_spaces(std::string_view text, int64_t max_splits, Pieces& pieces) {
  const auto is_space = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  const auto* start = std::ranges::find_if_not(text, is_space);
  for (int64_t splits = 1; start != text.end(); ++splits) {
    const auto* end = std::find_if(start, text.end(), is_space);
    pieces.emplace_back(start, end);
    start = std::find_if_not(end, text.end(), is_space);
    if (splits == max_splits) {
      pieces.emplace_back(start, text.end());
      return;
    }
  }
}

void split_at_whole(std::string_view text, std::string_view separator, int64_t max_splits, Pieces& pieces) {
  for (int64_t splits = 0; max_splits < 0 || splits < max_splits; ++splits) {
    const size_t end = text.find(separator);
    if (end == std::string_view::npos) break;
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + separator.size());
  }
  pieces.push_back(text);
}

/// Writes one string of `count` pieces, which `piece(i)` gives.
template <class Piece>
void write_joined(StringWriter& writer, int64_t count, std::string_view separator, Piece&& piece) {
  for (int64_t i = 0; i < count; ++i) writer.bytes.append(i > 0 ? separator : "").append(piece(i));
  writer.end();
}

}  // namespace

Types SplitStrings::infer(const Inference& in) const {
  require_strings(in[1], 0);
  return rows_types(DType::string, require_strings(in[0], 1).shape[0], defines);
}

Tensors SplitStrings::evaluate(const Evaluation& in) const {
  const std::string_view separator = in[1].strings().front();
  Pieces pieces;
  Ints splits = {0};
  for (const std::string_view text : in[0].strings()) {
    if (rule == Rule::any_byte) {
      split_at_any_byte(text, separator, skips_empty, pieces);
    } else if (separator.empty() && max_splits != 0) {
      split_at_spaces(text, max_splits, pieces);
    } else {
      split_at_whole(text, separator, max_splits, pieces);
    }
    splits.push_back(std::ssize(pieces));
  }
  return rows_results(vector_of(pieces), splits);
}

Type JoinStrings::infer(const Inference& in) {
  require(require_strings(in[0]).rank() > 0, "a scalar has no axis to join along");
  return {DType::string, {in[0].shape.begin(), in[0].shape.end() - 1}};
}

Tensor JoinStrings::evaluate(const Evaluation& in) const {
  Ints shape = in[0].shape();
  const int64_t width = shape.back();
  shape.pop_back();
  StringWriter writer;
  for (int64_t row = 0, rows = element_count(shape); row < rows; ++row) {
    write_joined(writer, width, separator, [&](int64_t i) { return in[0].strings()[row * width + i]; });
  }
  return writer.finish(std::move(shape));
}

Type JoinSegments::infer(const Inference& in) const {
  in.checks.equal(require_strings(in[0], 2).shape[0], require_int64(in[1], 1).shape[0], "{} rows have {} segment ids");
  return {DType::string, {defined(count, 0), in[0].shape[1]}};
}

Tensor JoinSegments::evaluate(const Evaluation& in) const {
  const Ints shape = in.result_shape();
  std::vector<Ints> members(shape[0]);
  for (int64_t row = 0; const int64_t id : integers_of(in[1])) {
    require(id >= 0 && id < shape[0], "a segment id is outside [0, {})", shape[0]);
    members[id].push_back(row++);
  }
  StringWriter writer;
  for (const Ints& rows : members) {
    for (int64_t column = 0; column < shape[1]; ++column) {
      const auto piece = [&](int64_t row) { return in[0].strings()[row * shape[1] + column]; };
      // TensorFlow puts no separator after empty strings at the start.
      const auto first = std::ranges::find_if_not(rows, &std::string_view::empty, piece);
      write_joined(writer, rows.end() - first, separator, [&](int64_t i) { return piece(first[i]); });
    }
  }
  return writer.finish(shape);
}

Types NGrams::infer(const Inference& in) const {
  require_strings(in[0], 1);
  require(std::ranges::all_of(widths, [](int64_t width) { return width > 0 && width <= max_ngram_width; }) &&
              pad_width <= max_ngram_width,
          "the widths of n-grams must lie in [1, {}]", max_ngram_width);
  require(!keeps_short_rows || pad_width >= 0 || !widths.empty(), "short rows need a width to pad to");
  return rows_types(DType::string, require_int64(in[1], 1).shape[0] - 1, defines);
}

Tensors NGrams::evaluate(const Evaluation& in) const {
  const auto token_splits = integers_of(in[1]);
  require_splits(token_splits, in[0].size());
  StringWriter writer;
  Ints splits = {0};
  for (size_t row = 0; row + 1 < token_splits.size(); ++row) {
    const int64_t length = token_splits[row + 1] - token_splits[row];
    const auto token = [&](int64_t i) -> std::string_view {
      if (i < 0) return left_pad;
      return i < length ? in[0].strings()[token_splits[row] + i] : right_pad;
    };
    const auto write_all = [&](int64_t width) {
      const int64_t padding = pad_width < 0 ? width - 1 : std::min(pad_width, width - 1);
      for (int64_t start = -padding; start + width <= length + padding; ++start) {
        write_joined(writer, width, separator, [&](int64_t i) { return token(start + i); });
      }
    };
    // TensorFlow gives nothing at all, not even padding, if no row has a token.
    if (in[0].size() > 0) std::ranges::for_each(widths, write_all);
    if (keeps_short_rows && length > 0 && writer.count() == splits.back()) write_all(length + 2 * pad_width);
    splits.push_back(writer.count());
  }
  return rows_results(writer.finish({splits.back()}), splits);
}

}  // namespace ingot
