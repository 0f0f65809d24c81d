#include "syntax.hpp"

#include <charconv>

#include "base/error.hpp"

namespace ingot::cli::trtexec {
namespace {

std::string names_of(const std::vector<TensorInfo>& inputs) {
  constexpr size_t most = 8;
  std::vector<std::string> names;
  for (const TensorInfo& input : std::span(inputs).first(std::min(inputs.size(), most)))
    names.push_back(format("'{}' ({})", input.name, input.type_text()));
  return format("{}{}", fmt::join(names, ", "), inputs.size() > most ? ", ..." : "");
}

Sizes sizes_of(const Flag& flag, const std::string& text) {
  Sizes sizes;
  if (text.empty() || text == "scalar") return sizes;
  for (const std::string& digits : split(text, 'x')) {
    const char* end = digits.data() + digits.size();
    std::int64_t size = -1;
    if (std::from_chars(digits.data(), end, size).ptr != end || size < 0)
      refuse_flag(flag.name, format("'{}' is not a shape", text), "write it as 1x3x224x224, or as scalar");
    sizes.push_back(size);
  }
  return sizes;
}

}  // namespace

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  bool is_quoted = false;
  for (const char letter : text) {
    is_quoted ^= letter == '\'';
    if (letter == separator && !is_quoted) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  return parts;
}

bool Entry::matches(std::string_view name) const {
  const size_t star = pattern.find('*');
  if (star == std::string::npos) return name == pattern;
  return name.size() + 1 >= pattern.size() && name.starts_with(pattern.substr(0, star)) &&
         name.ends_with(pattern.substr(star + 1));
}

std::vector<Entry> entries_of(const Flag& flag) {
  std::vector<Entry> entries;
  for (const std::string& item : split(flag.value, ',')) {
    std::vector<std::string> parts = split(item, ':');
    if (parts.size() < 2) refuse_flag(flag.name, format("'{}' has no colon", item), "write NAME:VALUE,NAME:VALUE");
    // A shell takes the quotes off 'input:0', so all but the last colon belong to the name.
    Entry entry{format("{}", fmt::join(parts.begin(), parts.end() - 1, ":")), parts.back()};
    for (std::string* text : {&entry.pattern, &entry.value}) std::erase(*text, '\'');
    entries.push_back(std::move(entry));
  }
  return entries;
}

std::map<std::string, std::string> values_by_input(const Flag& flag, const std::vector<TensorInfo>& inputs) {
  std::map<std::string, std::string> values;
  for (const Entry& entry : entries_of(flag)) {
    bool names_any = false;
    for (const TensorInfo& input : inputs) {
      if (!entry.matches(input.name)) continue;
      names_any = true;
      if (input.name == entry.pattern || !values.contains(input.name)) values[input.name] = entry.value;
    }
    if (!names_any) {
      refuse_flag(flag.name, format("the model has no input named '{}'", entry.pattern),
                  format("name its inputs: {}", names_of(inputs)));
    }
  }
  return values;
}

Shapes shapes_of(const Flag& flag, const std::vector<TensorInfo>& inputs) {
  Shapes shapes;
  for (const auto& [name, text] : values_by_input(flag, inputs)) shapes[name] = sizes_of(flag, text);
  return shapes;
}

std::string type_label(DType dtype) {
  switch (dtype) {
    case DType::f8e4m3: return "fp8";
    case DType::f16: return "fp16";
    case DType::bf16: return "bf16";
    case DType::f32: return "fp32";
    default: return std::string(name_of(dtype));
  }
}

DType type_labelled(std::string_view flag, std::string_view label) {
  for (int i = 0; i <= static_cast<int>(DType::f64); ++i) {
    if (type_label(static_cast<DType>(i)) == label) return static_cast<DType>(i);
  }
  refuse_flag(flag, format("there is no type '{}'", label), "use one such as fp32, fp16, bf16, int8, int32 or int64");
}

}  // namespace ingot::cli::trtexec
