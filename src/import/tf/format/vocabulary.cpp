#include "import/tf/format/vocabulary.hpp"

#include <algorithm>

#include "ops/host/numbers.hpp"

namespace ingot::tf {
namespace {

[[noreturn]] void refuse_vocabulary(std::string cause) {
  throw Error({.cause = std::move(cause), .fix = "restore the vocabulary file that the model was saved with"});
}

/// TensorFlow drops one carriage return from the end of a line, and keeps all else, even a byte order mark.
std::vector<std::string> lines_of(std::string_view file, int64_t count) {
  std::vector<std::string> lines;
  while (!file.empty() && std::ssize(lines) != count) {
    std::string line(file.substr(0, file.find('\n')));
    const bool is_ended = line.size() < file.size();
    file.remove_prefix(line.size() + (is_ended ? 1 : 0));
    if (line.ends_with('\r')) line.pop_back();
    if (line.empty() && is_ended) refuse_vocabulary(format("line {} is empty", lines.size() + 1));
    if (!line.empty()) lines.push_back(std::move(line));
  }
  if (lines.empty()) refuse_vocabulary("it is empty");
  if (std::ssize(lines) < count) refuse_vocabulary(format("it has {} lines but must have {}", lines.size(), count));
  return lines;
}

std::string field_of(std::string_view line, char delimiter, int64_t column, size_t line_number) {
  for (int64_t skipped = 0; skipped < column; ++skipped) {
    const size_t end = line.find(delimiter);
    if (end == std::string_view::npos) {
      refuse_vocabulary(format("line {} has fewer than {} columns, split at {:?}", line_number, column + 1, delimiter));
    }
    line.remove_prefix(end + 1);
  }
  return std::string(line.substr(0, line.find(delimiter)));
}

}  // namespace

Tensor read_vocabulary(std::string_view file, const VocabularyLayout& layout, int64_t column, DType dtype) {
  std::vector<std::string> fields = lines_of(file, layout.line_count);
  const Ints shape = {std::ssize(fields)};
  if (column == VocabularyLayout::line_number) {
    Ints numbers = first_integers(fields.size());
    for (int64_t& number : numbers) number += layout.first_number;
    return Tensor::of(shape, numbers).cast(dtype);
  }
  if (column != VocabularyLayout::whole_line) {
    for (size_t i = 0; i < fields.size(); ++i) fields[i] = field_of(fields[i], layout.delimiter, column, i + 1);
  }
  if (dtype == DType::string) return Tensor::of_strings(shape, fields);
  Tensor numbers(dtype, shape);
  for (int64_t i = 0; i < numbers.size(); ++i) {
    if (!parse_number(fields[i], numbers, i))
      refuse_vocabulary(format("line {} has no number of type {}", i + 1, dtype));
  }
  return numbers;
}

}  // namespace ingot::tf
