// Times every call of a run, with its transfers, as TensorRT's trtexec does.
#pragma once

#include "ingot/engine.hpp"

namespace ingot {

struct TraceOptions {
  double warm_up_ms = 200;
  double duration_ms = 3000;  ///< At least this long,
  std::size_t calls = 10;     ///< and at least this many calls.
  double idle_ms = 0;         ///< A pause after each call.
  int contexts = 1;           ///< They take turns, and on a GPU their calls overlap.
  bool transfers = true;      ///< Whether each call copies its inputs to the GPU and its results back.
};

/// In milliseconds since the warm-up began.
struct Interval {
  double start = 0;
  double end = 0;

  double length() const { return end - start; }
};

/// On the CPU, and for a model that needs `run`, the whole call counts as both `enqueue` and `compute`.
struct CallTimes {
  Interval enqueue;  ///< On the host.
  Interval upload;
  Interval compute;
  Interval download;
};

struct Trace {
  std::size_t warm_up_calls = 0;
  std::vector<CallTimes> calls;
};

/// Each context has two calls under way, so that the transfers of one overlap the kernels of the other.
INGOT_API Trace trace_calls(const Engine& engine, const Arrays& inputs, const TraceOptions& options = {});

}  // namespace ingot
