#include "precision/cache.hpp"

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <fstream>

#include "base/file.hpp"

namespace ingot::precision {
namespace {

constexpr std::string_view heading_start = "TRT-";
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
constexpr std::string_view line_ends = "\r\n";
constexpr double levels = 127;

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

[[noreturn]] void refuse(std::string cause) {
  throw Error({.cause = std::move(cause), .fix = "delete it and calibrate on samples, which writes it again"});
}

/// Removes and returns the first line, which may end with LF, CRLF or CR.
std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of(line_ends));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
  return line;
}

/// Some editors put a byte order mark first.
bool has_heading(std::string_view text) {
  return text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0).starts_with(heading_start);
}

}  // namespace

std::map<std::string, double> parse_cache(std::string_view text) {
  if (!has_heading(take_line(text))) refuse("it does not start with a line such as TRT-8601-EntropyCalibration2");
  std::map<std::string, double> ranges;
  for (size_t number = 2; !text.empty(); ++number) {
    const std::string_view line = take_line(text);
    if (trimmed(line).empty()) continue;
    const size_t colon = line.rfind(':');
    const std::string_view digits = trimmed(line.substr(colon + 1));
    std::uint32_t bits = 0;
    const auto [stop, failure] = std::from_chars(digits.data(), digits.data() + digits.size(), bits, 16);
    if (colon == std::string_view::npos || failure != std::errc() || stop != digits.data() + digits.size())
      refuse(format("line {} is not a tensor's name, a colon and a scale in hexadecimal digits", number));
    const auto scale = std::bit_cast<float>(bits);
    if (!std::isfinite(scale) || scale < 0) refuse(format("the scale on line {} is negative or not finite", number));
    ranges[std::string(line.substr(0, colon))] = scale * levels;
  }
  return ranges;
}

bool is_cache(const std::filesystem::path& path) {
  std::string start(byte_order_mark.size() + heading_start.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return has_heading(start);
}

Ranges read_cache(const std::filesystem::path& path, const Sites& sites, const ValueNames& names) {
  const auto listed =
      located(format("calibration cache '{}'", path.string()), [&] { return parse_cache(map_file(path).bytes); });
  const auto range_of = [&](Value value) -> double {
    if (!names.contains(value)) return 0;
    // TensorFlow calls a node's first result by the node's name, with or without its number.
    for (const std::string& name : {names.at(value), names.at(value) + ":0"}) {
      if (listed.contains(name)) return listed.at(name);
    }
    return 0;
  };
  Ranges ranges;
  for (const Site& site : sites.all()) {
    double range = range_of(site.value);
    for (size_t i = 0; range == 0 && i < site.readers.size(); ++i) range = range_of(site.readers[i]->inputs[0]);
    if (range > 0) ranges[site.value] = range;
  }
  return ranges;
}

void write_cache(const std::filesystem::path& path, const Ranges& ranges, const ValueNames& names, RangeMethod method) {
  std::map<std::string, double> listed;
  for (const auto& [value, range] : ranges) {
    if (!names.contains(value) || names.at(value).find_first_of(line_ends) != std::string::npos) continue;
    double& widest = listed[names.at(value)];
    widest = std::max(widest, range);
  }
  std::string text =
      format("{}8601-{}\n", heading_start, method == RangeMethod::minmax ? "MinMaxCalibration" : "EntropyCalibration2");
  for (const auto& [name, range] : listed)
    text += format("{}: {:08x}\n", name, std::bit_cast<std::uint32_t>(static_cast<float>(range / levels)));
  located(format("calibration cache '{}'", path.string()),
          [&] { write_file(path, std::array<std::string_view, 1>{text}); });
}

}  // namespace ingot::precision
