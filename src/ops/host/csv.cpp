#include "ops/host/csv.hpp"

#include <algorithm>
#include <cstring>

#include "ops/host/numbers.hpp"

namespace ingot {
namespace {

[[noreturn]] void refuse_record(int64_t record, std::string_view problem) {
  throw Error({.cause = format("record {} {}", record, problem), .fix = "check it against the model's columns"});
}

/// Removes a field in quotes from the front of `rest`, and returns what it says.
std::string take_quoted(std::string_view& rest, char delimiter, int64_t record) {
  std::string field;
  do {
    const size_t end = rest.find('"', 1);
    if (end == std::string_view::npos) refuse_record(record, "has a quote that does not close");
    field.append(rest.substr(1, end));
    rest.remove_prefix(end + 1);
  } while (rest.starts_with('"'));
  if (!rest.empty() && rest.front() != delimiter) refuse_record(record, "has a quote in a field that is not doubled");
  field.pop_back();
  return field;
}

/// The fields that `op` selects.
std::vector<std::string> fields_of(const DecodeCsv& op, std::string_view rest, int64_t record) {
  std::vector<std::string> fields;
  if (rest.empty()) return fields;
  for (int64_t column = 0;; ++column) {
    const size_t after_line_ends = rest.find_first_not_of("\r\n");
    if (!rest.empty() && after_line_ends == std::string_view::npos) return fields;
    if (!rest.empty()) rest.remove_prefix(after_line_ends);
    std::string field;
    if (op.has_quotes && rest.starts_with('"')) {
      field = take_quoted(rest, op.delimiter[0], record);
    } else {
      field = rest.substr(0, rest.find(op.delimiter[0]));
      rest.remove_prefix(field.size());
      if (field.find_first_of(op.has_quotes ? "\r\n\"" : "\r\n") != std::string::npos) {
        refuse_record(record, "has a quote or a line end in a field without quotes");
      }
    }
    if (op.columns.empty() || op.columns[fields.size()] == column) fields.push_back(std::move(field));
    if (rest.empty() || (!op.columns.empty() && fields.size() == op.columns.size())) return fields;
    rest.remove_prefix(1);
  }
}

}  // namespace

Types DecodeCsv::infer(const Inference& in) const {
  require(delimiter.size() == 1, "the delimiter must be one byte");
  const Shape shape = require_strings(in[0]).shape;
  Types types;
  for (const Type& fallback : in.inputs.subspan(1)) types.push_back({fallback.dtype, shape});
  require(columns.empty() || columns.size() == types.size(), "{} columns have {} defaults", columns.size(),
          types.size());
  return types;
}

Tensors DecodeCsv::evaluate(const Evaluation& in) const {
  const auto defaults = in.inputs.subspan(1);
  Tensors results;
  for (const Tensor& fallback : defaults) results.emplace_back(fallback.dtype(), in[0].shape());
  std::vector<StringWriter> texts(results.size());
  for (int64_t record = 0; record < in[0].size(); ++record) {
    const std::vector<std::string> fields = fields_of(*this, in[0].strings()[record], record);
    if (fields.size() != results.size()) {
      refuse_record(record, format("has {} fields instead of {}", fields.size(), results.size()));
    }
    for (size_t i = 0; i < fields.size(); ++i) {
      const DType dtype = results[i].dtype();
      const bool is_missing = fields[i].empty() || fields[i] == missing_text;
      if (is_missing && defaults[i].size() == 0) refuse_record(record, format("lacks the required field {}", i));
      if (dtype == DType::string) {
        texts[i].bytes += is_missing ? defaults[i].strings().front() : fields[i];
        texts[i].end();
      } else if (is_missing) {
        std::memcpy(results[i].data() + record * size_of(dtype), defaults[i].data(), size_of(dtype));
      } else if (!parse_number(fields[i], results[i], record)) {
        refuse_record(record, format("has no number of type {} in field {}", dtype, i));
      }
    }
  }
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].dtype() == DType::string) results[i] = texts[i].finish(in[0].shape());
  }
  return results;
}

}  // namespace ingot
