// The lists inside trtexec's flags: names with values, shapes and types.
#pragma once

#include "flags.hpp"
#include "ingot/engine.hpp"

namespace ingot::cli::trtexec {

/// Splits at each `separator` outside single quotes.
std::vector<std::string> split(std::string_view text, char separator);

struct Entry {
  std::string pattern;  ///< A name, which may hold one `*`.
  std::string value;

  bool matches(std::string_view name) const;
};

/// From `a:1,'b:0':2`.
std::vector<Entry> entries_of(const Flag& flag);

/// Each entry's value by the inputs that it names. An exact name wins over a `*`. Throws for one that names none.
std::map<std::string, std::string> values_by_input(const Flag& flag, const std::vector<TensorInfo>& inputs);

Shapes shapes_of(const Flag& flag, const std::vector<TensorInfo>& inputs);

/// trtexec's name for a type, such as "fp16".
std::string type_label(DType dtype);
DType type_labelled(std::string_view flag, std::string_view label);

}  // namespace ingot::cli::trtexec
