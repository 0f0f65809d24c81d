// Random numbers from Philox 4x32-10, drawn in the order and with the conversions that TensorFlow uses on a CPU.
#pragma once

#include "ops/expr.hpp"

namespace ingot {

/// uint64 scalars.
struct Philox {
  Expr key;
  Expr counter_low;
  Expr counter_high;
};

/// Scrambles two integer scalars, so that similar seeds give unrelated streams.
Philox seeded_philox(const Expr& first, const Expr& second);

/// Integers of 32 or 64 bits, with every bit random.
Expr random_bits(const Philox& source, DType dtype, const Shape& shape);
/// In [0, 1).
Expr random_uniform(const Philox& source, DType dtype, const Shape& shape);
Expr random_normal(const Philox& source, DType dtype, const Shape& shape);
/// Within two standard deviations.
Expr random_truncated_normal(const Philox& source, DType dtype, const Shape& shape);

/// int32 [rows, count]: classes drawn for each row of `logits`.
Expr random_classes(const Philox& source, const Expr& logits, const Dim& count);

/// The two float64 samples of each block that lies `offsets` past the counter, along a new last axis.
Expr uniform_pairs_at(const Philox& source, const Expr& offsets);
Expr normal_pairs_at(const Philox& source, const Expr& offsets);

}  // namespace ingot
