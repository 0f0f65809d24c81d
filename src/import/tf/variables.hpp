#pragma once

#include "import/tf/datum.hpp"
#include "import/tf/format/checkpoint.hpp"
#include "ops/builder.hpp"

namespace ingot::tf {

/// Where the variable's name lies in the model's file, and its part. It outlives a translation.
using VariableKey = std::pair<const char*, size_t>;

/// The variables that the signature writes, each with whether its leading size changes. A read may come before the
/// write that makes it state, so a translation that adds to the plan is thrown away and done again.
using StatePlan = std::map<VariableKey, bool>;

/// What each variable holds. One that the signature only reads is a constant, and one that it writes is state.
class Variables {
 public:
  /// A frozen graph has no checkpoint.
  Variables(Checkpoint* checkpoint, Failures& failures) : checkpoint_(checkpoint), failures_(&failures) {}

  /// After loading, this makes the variable state, which loops and branches carry.
  void assign(Variable variable, const Datum& value);
  bool has_value(Variable variable) const { return contents_.contains(key_of(variable)); }
  /// The tensor that `datum` is or refers to. Throws if there is none.
  Value tensor(Builder& b, const Datum& datum);

  bool is_loading() const { return !plan_; }
  /// Ends loading, and reads the state that the last call left.
  void begin_call(Builder& b, const StatePlan& plan);
  /// Writes the state back. Returns the plan that this translation turned out to need.
  StatePlan end_call(Builder& b);

  /// What the variables of the plan hold now.
  Data state() const;
  void set_state(std::span<const Datum> state);

 private:
  static VariableKey key_of(Variable variable) { return {variable.node->name.data(), variable.part}; }
  Datum& contents(Variable variable);
  void write_back(Builder& b, const VariableKey& key, Value read);

  Checkpoint* checkpoint_;
  Failures* failures_;
  std::map<VariableKey, Datum> contents_;
  std::map<VariableKey, const NodeDef*> nodes_;
  std::map<VariableKey, Value> reads_;
  std::optional<StatePlan> plan_;
  StatePlan needed_plan_;
};

}  // namespace ingot::tf
