// The user's calibration data, in the pieces in which it comes.
#pragma once

#include <deque>

#include "ingot/accuracy.hpp"

namespace ingot::precision {

struct Batch {
  Arrays arrays;     ///< In host memory.
  std::string file;  ///< Empty for one that the caller gave.
};

/// Holds one batch at a time.
class Batches {
 public:
  explicit Batches(const Calibration& calibration);

  /// Whether the user gave any source, even an empty one.
  bool were_given() const { return were_given_; }
  /// The batch that `next` will give.
  const std::optional<Batch>& peek();
  std::optional<Batch> next();

 private:
  std::optional<Batch> read();

  bool were_given_;
  std::function<std::optional<Arrays>()> stream_;
  std::string file_;
  std::deque<std::filesystem::path> files_;
  std::optional<Batch> ahead_;
};

}  // namespace ingot::precision
