#pragma once

#include "import/tf/frames.hpp"
#include "import/tf/translator.hpp"

namespace ingot::tf {

/// One pass over a graph or a function, in the order in which a session would run it.
///
/// The nodes under a Switch that the data decides wait as Undecided. The Merge that ends them then walks each side in
/// a walk of its own, which sees what this one has done. A loop's Exit does the same for each turn.
class Walk {
 public:
  /// An output for each of `fetches`, and the assertions behind them as guards. It throws no Error for a node.
  static Outcome run(Translator& t, const Body& body, const std::vector<Port>& fetches, Feeds feeds);

 private:
  Walk(Translator& t, const Body& body, const Frames& frames, Feeds feeds, const Walk* outer)
      : t_(t), body_(body), frames_(frames), feeds_(std::move(feeds)), outer_(outer) {}
  Walk inner(Feeds feeds = {}) const { return {t_, body_, frames_, std::move(feeds), this}; }

  Outcome run(const std::vector<Port>& fetches);
  std::vector<size_t> schedule(const std::vector<Port>& fetches) const;
  const Datum* fed(const Port& port) const;
  const Outcome* outcome_of(size_t node) const;
  Datum fetch(const Port& port) const;
  Data fetch_inputs(size_t node, bool controls) const;
  Values guards_of(const std::vector<Port>& ports) const;
  Outcome run_node(size_t number, bool is_fetched);
  Outcome translate(size_t number, Data inputs, bool is_fetched);

  // In walk_frames.cpp. Each also records the outcomes of the nodes that end the same loop or conditional.
  std::optional<Value> condition_ended_by(size_t merge) const;
  std::optional<Port> lone_assertion(const std::vector<Port>& results, Value condition) const;
  Outcome run_conditional(size_t merge, Value condition);
  Outcome run_loop(size_t exit, const LoopFrame& loop);

  Translator& t_;
  const Body& body_;
  const Frames& frames_;
  Feeds feeds_;
  const Walk* outer_;
  std::unordered_map<size_t, Outcome> outcomes_;
};

/// The Assert among the nodes, if the rest only pass things on.
std::optional<size_t> lone_assert_among(const Body& body, const std::vector<size_t>& nodes);

}  // namespace ingot::tf
