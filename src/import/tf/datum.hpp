// What flows along the edges of a TensorFlow graph while it is translated.
#pragma once

#include <deque>
#include <variant>

#include "import/tf/format/schema.hpp"
#include "ir/graph.hpp"

namespace ingot::tf {

/// A handle or a reference, known by the node that made it.
struct Variable {
  const NodeDef* node;
  size_t part = 0;  ///< For a resource of several tensors, such as a mutable table's keys and values.
};

/// A tensor in the checkpoint, not read yet.
struct Saved {
  std::string key;
};

/// A complex tensor. The parts have the same type.
struct ComplexParts {
  Value real;
  Value imag;
};

/// The output of a Switch that is not taken, and everything that follows from it.
struct Untaken {};

/// The output of a node that could not be translated. It only matters if an output of the model depends on it.
struct Failed {
  size_t id;
};

using Datum = std::variant<Value, ComplexParts, Variable, Saved, Untaken, Failed>;
using Data = std::vector<Datum>;

/// Records why nodes failed, so that translation goes on and reports all that the model lacks at once.
class Failures {
 public:
  Failed error(Error error);
  /// `what` is the op type, with any qualification. The failures among `causes` count as well.
  Failed unsupported(std::string what, std::string_view node_name, const Data& causes);
  /// One failure that stands for all those among `data`, if there are any.
  std::optional<Failed> join(const Data& data);

  /// Throws for the failures behind `needed`: every unsupported op, or else the earliest error.
  void throw_if_any(const Data& needed) const;

 private:
  struct Record {
    std::vector<size_t> causes = {};
    std::optional<Error> error = {};
    std::string unsupported = {};
    std::string_view node_name = {};
  };
  Failed add(Record record);

  std::deque<Record> records_;
};

}  // namespace ingot::tf
