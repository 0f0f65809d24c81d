#pragma once

#include <unordered_map>

#include "import/tf/datum.hpp"
#include "import/tf/format/checkpoint.hpp"
#include "ops/builder.hpp"

namespace ingot::tf {

/// What each variable holds once the model has loaded. To the signature, they are constants.
class Variables {
 public:
  /// A frozen graph has no checkpoint.
  explicit Variables(Checkpoint* checkpoint) : checkpoint_(checkpoint) {}

  void assign(Variable variable, const Datum& value);

  /// The tensor that `datum` is or refers to. Throws if there is none.
  Value tensor(Builder& b, const Datum& datum);

 private:
  Datum& contents(Variable variable);

  Checkpoint* checkpoint_;
  std::unordered_map<const NodeDef*, Datum> contents_;
};

}  // namespace ingot::tf
