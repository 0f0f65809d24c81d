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
  bool operator==(const Variable&) const = default;
};

/// A tensor in the checkpoint, or a slice of one, not read yet.
struct Saved {
  std::string key;
  std::string slice;  ///< As RestoreV2 writes it. Empty for the whole tensor.
  bool operator==(const Saved&) const = default;
};

/// Sizes of which some may not be known, and a shape whose rank may not be.
using OpenSizes = std::vector<std::optional<Dim>>;
using OpenShape = std::optional<OpenSizes>;

/// A TensorList or TensorArray. Its items are in `stored`, or in `stacked`, or else in `items`. See list.hpp.
struct List {
  DType dtype = DType::f32;
  /// The items are the rows of a ragged tensor, which TensorFlow wraps in variants. The graph then says nothing of
  /// their type, and the list also stands for a vector of those variants.
  bool holds_rows = false;
  OpenShape declared = {};         ///< What the graph says of the items' shape.
  OpenShape seen = {};             ///< What all the items so far have in common. Nothing before the first.
  std::optional<Dim> length = {};  ///< Always known, unless the list is stored.
  Value stored = {};               ///< Of DType::list.
  Value stacked = {};
  std::map<int64_t, Value> items = {};
  bool operator==(const List&) const = default;
};

/// A complex tensor. The parts have the same type.
struct ComplexParts {
  Value real;
  Value imag;
  bool operator==(const ComplexParts&) const = default;
};

/// The output of a Switch that is not taken, and everything that follows from it.
struct Untaken {
  bool operator==(const Untaken&) const = default;
};

/// The same for a Switch that the data decides: it has a value only if `condition` turns out to be `side`.
struct Undecided {
  Value condition;
  bool side;
  bool operator==(const Undecided&) const = default;
};

/// The output of a node that could not be translated. It only matters if an output of the model depends on it.
struct Failed {
  size_t id;
  bool operator==(const Failed&) const = default;
};

using Datum = std::variant<Value, ComplexParts, Variable, Saved, List, Untaken, Undecided, Failed>;
using Data = std::vector<Datum>;

inline bool has_failed(const Datum& datum) { return std::holds_alternative<Failed>(datum); }
inline void append(Data& data, const Data& more) { data.insert(data.end(), more.begin(), more.end()); }

/// Records why nodes failed, so that translation goes on and reports all that the model lacks at once.
class Failures {
 public:
  Failed error(Error error);
  /// `what` is the op type, with any qualification. The failures among `causes` count as well.
  Failed unsupported(std::string what, std::string_view node_name, const Data& causes, std::string_view fix = {});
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
    std::string_view fix = {};
  };
  Failed add(Record record);

  std::deque<Record> records_;
};

}  // namespace ingot::tf
