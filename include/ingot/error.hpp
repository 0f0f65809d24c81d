#pragma once

#include <stdexcept>
#include <string>

#include "ingot/export.hpp"

namespace ingot {

struct Diagnosis {
  std::string where = {};  ///< The file, input or node, in the user's own names.
  std::string cause = {};
  std::string fix = {};
};

/// Every failure that a user can cause. `what()` is a few lines: where, the cause, the fix.
class INGOT_API Error : public std::runtime_error {
 public:
  explicit Error(Diagnosis diagnosis);

  const Diagnosis& diagnosis() const { return diagnosis_; }

  /// The same error, placed at `where` unless it has a place already.
  Error at(std::string where) const;

 private:
  Diagnosis diagnosis_;
};

}  // namespace ingot
