// Which flags trtexec has had, and which of them Ingot honours, ignores or refuses.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace ingot::cli::trtexec {

struct Flag {
  std::string name;  ///< Without the dashes.
  std::string value;
};

class Flags {
 public:
  /// Throws for a flag that is unknown or refused, or that lacks its value.
  explicit Flags(const std::vector<std::string>& arguments);

  bool has(std::string_view name) const { return text(name).has_value(); }
  /// The last that was given.
  std::optional<std::string> text(std::string_view name) const;
  double number(std::string_view name, double otherwise, double least = 0) const;
  /// The honoured ones, in order.
  const std::vector<Flag>& all() const { return flags_; }
  const std::vector<std::string>& ignored() const { return ignored_; }

 private:
  std::vector<Flag> flags_;
  std::vector<std::string> ignored_;
};

double number_of(const Flag& flag, double least = 0, double most = 1e15);

[[noreturn]] void refuse_flag(std::string_view name, std::string cause, std::string fix);

std::string usage();

}  // namespace ingot::cli::trtexec
