// Branches and loops over whatever a TensorFlow edge can hold. They carry the variables that are state as well.
// An output that fails leaves the others usable, since graphs keep many that only a gradient would read.
#pragma once

#include "import/tf/translator.hpp"

namespace ingot::tf {

using Branch = std::function<Outcome()>;
using Turn = std::function<Outcome(const Data& state)>;
/// The shapes that TensorFlow has inferred for some outputs. There may be none.
using Invariants = std::vector<PartialShape>;

/// One boolean: whether a scalar is not zero, or any other tensor not empty.
Value truth_of(Builder& b, Value x);

/// `condition` is one boolean.
Outcome branch_on(Translator& t, Value condition, const Branch& then_branch, const Branch& else_branch,
                  const Invariants& invariants);
/// The same, where `else_branch` does nothing but assert `condition`. No branch remains.
Outcome guard_on(Translator& t, Value condition, const Branch& then_branch, const Branch& else_branch);

Outcome loop_while(Translator& t, Data initial, const Turn& condition, const Turn& body, const Invariants& invariants);

/// The failures of something that cannot run, so that they are reported with the rest. It leaves no trace.
Data survey(Translator& t, const Branch& work);

/// Prepares data to leave a region, or to enter a loop: references are read, and sizes take their invariants.
Data settled(Translator& t, Data data, const Invariants& invariants);

/// Tells the sizes that were defined before it from those defined since, which are valid only in their region.
class SizeScope {
 public:
  explicit SizeScope(Builder& b) : mark_(b.fresh_size().text()) {}
  bool is_outer(const Dim& size) const;
  /// What stays true of the list outside. Its items are left alone.
  List outer_facts(List list) const;

 private:
  std::string mark_;
};

}  // namespace ingot::tf
