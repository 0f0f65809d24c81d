#pragma once

#include "import/tf/assets.hpp"
#include "import/tf/body.hpp"
#include "import/tf/table.hpp"
#include "import/tf/variables.hpp"

namespace ingot::tf {

/// A graph, and the files behind it.
struct Source {
  const GraphDef& graph;
  const Body& body;
  std::shared_ptr<const void> owner;  ///< Keeps the graph's file mapped.
  Checkpoint* checkpoint = nullptr;
  std::vector<Port> load_steps = {};  ///< The nodes that TensorFlow runs on loading, in order.
  std::filesystem::path asset_folder = {};
  std::map<Port, std::string> assets = {};  ///< The tensors through which loading is given the names of asset files.
};

using Feeds = std::map<Port, Datum>;

struct Function {
  explicit Function(std::string_view message);

  FunctionDef definition;
  Body body;
  std::vector<Port> roots;  ///< The results, then the effects.
  bool is_running = false;
};

/// What SpaceToBatchND was given.
struct SpaceToBatch {
  Value x;
  Ints block;
  Shape before;
};

/// Puts back what a variable held, when the scope ends.
template <class T>
class Restore {
 public:
  explicit Restore(T& variable) : variable_(variable), saved_(variable) {}
  Restore(const Restore&) = delete;
  Restore& operator=(const Restore&) = delete;
  ~Restore() { variable_ = std::move(saved_); }

 private:
  T& variable_;
  T saved_;
};

/// Such as "node 'stem/conv1' (TensorFlow Conv2D)".
std::string source_of(const NodeDef& node);
/// Whether the op changes the variable or table that is its input 0.
bool writes_variable(std::string_view op);

/// Runs a TensorFlow graph as a session would, but adds ops to an Ingot graph where a session would compute.
/// Calls are inlined, and a branch whose condition is constant is followed.
class Translator {
 public:
  /// Lasts while nodes go to a region, whose values are gone afterwards.
  class InRegion {
   public:
    explicit InRegion(Translator& t);

   private:
    Restore<size_t> depth_;
    Restore<std::unordered_map<Value, SpaceToBatch>> space_to_batch_;
  };

  /// Runs the load steps, which bind the variables.
  Translator(const Source& source, Graph& graph, const StatePlan& plan);

  /// One datum for each of `fetches`.
  Data run(const std::vector<Port>& fetches, Feeds feeds);
  /// Runs the node's row.
  Outcome translate(TfNode& n);
  /// Where the outputs that the op calls `output` start among all of its outputs.
  size_t first_output(const NodeDef& node, std::string_view output);
  Outcome call(std::string_view function_name, const Data& arguments);
  /// Blocks the node as unsupported, along with whatever its inputs and its functions lack.
  Outcome unsupported(const TfNode& n, std::string_view qualification = {});
  /// The failures of the functions that `n` holds, as if nothing were known of their arguments.
  Data survey_functions(const NodeDef& node);

  Function& function(std::string_view name);
  Value tensor(const Datum& datum) { return variables.tensor(b, datum); }
  const Source& source() const { return *source_; }
  bool is_loading() const { return variables.is_loading(); }
  bool is_in_region() const { return region_depth_ > 0; }
  /// The value of one boolean, if it is constant or the enclosing branch implies it.
  std::optional<bool> decided(Value condition) const;
  /// The only way for a row to read a file.
  MappedFile asset(std::string_view path) const { return map_asset(source_->asset_folder, path); }

  Builder b;
  Failures failures;
  Variables variables;
  /// The conditions of the branches that are being translated.
  std::map<Value, bool> assumptions;
  /// By result, for BatchToSpaceND to recognise a dilated convolution.
  std::unordered_map<Value, SpaceToBatch> space_to_batch;
  /// The first node to make the table of each shared name.
  std::map<std::string, const NodeDef*> shared_tables;

 private:
  const Source* source_;
  std::unordered_map<std::string_view, Function> functions_;
  size_t call_depth_ = 0;
  size_t region_depth_ = 0;
};

}  // namespace ingot::tf
