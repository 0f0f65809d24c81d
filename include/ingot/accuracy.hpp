// What a build in lower precision takes and reports. docs/precision.md explains both.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "ingot/array.hpp"

namespace ingot {

/// How the range of an int8 tensor follows from the values that it held.
enum class RangeMethod : std::uint8_t {
  automatic,   ///< For each tensor, the range and the balance between channels that cost its readers the least error.
  minmax,      ///< The largest magnitude.
  percentile,  ///< The magnitude that `Calibration::percentile` percent of the values stay within.
  entropy,     ///< The range that loses the least information.
  mse,         ///< The range with the least squared error.
};

/// Typical inputs. They give int8 and fp8 their ranges, and every lower precision its accuracy check.
struct Calibration {
  /// Gives the next batch, and nothing after the last. It is read once, and a batch need only last until the next call.
  /// The name "" stands for a model's only input.
  std::function<std::optional<Arrays>()> batches = {};
  /// Instead: an .npz or .npy file with the samples along the first axis, or a folder of such files.
  std::filesystem::path files = {};
  /// A TensorRT calibration cache. If the file exists it gives the ranges, and otherwise they are written to it.
  std::filesystem::path cache = {};
  RangeMethod method = RangeMethod::automatic;
  double percentile = 99.99;
};

/// A layer that computes in more bits than were asked for.
struct WideLayer {
  std::string source;  ///< The model's node.
  std::string reason;
};

struct Accuracy {
  /// The largest relative L2 error of an output against fp32. Nothing if it was not measured.
  std::optional<double> error = {};
  double max_error = 0;     ///< Infinity if the guard was off.
  std::size_t samples = 0;  ///< How many calls the error was measured on.
  bool synthetic = false;   ///< Their inputs were made up.
  double share = 1;         ///< The part of the multiply-adds that are in the precision asked for.
  std::vector<WideLayer> wide_layers = {};
};

/// "auto", "minmax", "percentile", "entropy" or "mse".
INGOT_API RangeMethod range_method_named(std::string_view name);

}  // namespace ingot
