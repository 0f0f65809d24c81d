#include "backend/cuda/codegen/members.hpp"

#include <algorithm>

#include "backend/cuda/codegen/lanes.hpp"
#include "loop/rounding.hpp"
#include "passes/fuse.hpp"

namespace ingot::cuda {
namespace {

using Kind = loop::Instruction::Kind;

loop::Id value_of(const loop::Loop& loop) { return loop.phases.front().store.value().value; }

std::string parameters_of(const loop::Loop& loop) {
  return format("const Args& args, int _a{}", fmt::join(first_integers(std::ssize(loop.axes)), ", int _a"));
}

Lanes lanes_of(const loop::Loop& loop, int64_t vector) {
  Lanes lanes(1);
  for (size_t i = 0; i < loop.axes.size(); ++i)
    lanes = spread(lanes, loop.axes[i], format("_a{}", i), i + 1 == loop.axes.size() ? vector : 1);
  return lanes;
}

std::vector<std::string> values_in(const Lanes& lanes, loop::Id id) {
  std::vector<std::string> values;
  for (const Lane& lane : lanes) values.push_back(lane.values.at(id));
  return values;
}

/// Whether the value is a load of `dtype` whose lanes make up one aligned word.
bool loads_whole_word(const loop::Loop& loop, const Lanes& lanes, const std::vector<Slot>& slots, DType dtype) {
  const loop::Instruction& load = loop.code[value_of(loop)];
  if (load.kind != Kind::load || !load.operands.empty() || slots[load.buffer].dtype != dtype) return false;
  const Dim start = lanes.front().resolve(load.position);
  for (size_t i = 1; i < lanes.size(); ++i) {
    const auto is_shared = [&](const Dim& guard) {
      return reduced_guard(lanes[i].resolve(guard)) == reduced_guard(lanes.front().resolve(guard));
    };
    if (lanes[i].resolve(load.position) != start + static_cast<int64_t>(i) ||
        !std::ranges::all_of(load.guards, is_shared))
      return false;
  }
  return start.divisible_by(std::ssize(lanes));
}

/// The loads to make ahead, as many as fit. Those of other steps' results come first: they may have far to come.
std::vector<loop::Id> loads_to_fetch(const SourceWriter& out, const loop::Loop& loop, FetchRoom room) {
  std::vector<loop::Id> chosen;
  for (const bool constants : {false, true}) {
    for (const loop::Id id : loop.phases.front().code) {
      const loop::Instruction& load = loop.code[id];
      if (load.kind != Kind::load || !load.operands.empty() || out.slot(load.buffer).is_constant != constants) continue;
      const auto varies_along = [&](size_t axis) {
        const auto varies = [&](const Dim& dim) { return dim.depends_on(loop.axes[axis].variable); };
        return varies(load.position) || std::ranges::any_of(load.guards, varies);
      };
      const int64_t elements = (varies_along(1) ? room.rows : 1) * (varies_along(2) ? room.columns : 1);
      const int64_t registers =
          ceil_div(elements * static_cast<int64_t>(size_of(out.slot(load.buffer).dtype)), 4).value();
      if (registers > room.registers) continue;
      room.registers -= registers;
      chosen.push_back(id);
    }
  }
  return chosen;
}

/// Afterwards the lanes find those values in the argument `ahead`.
void write_fetch(SourceWriter& out, const loop::Loop& loop, std::span<const loop::Id> loads, Lanes& lanes) {
  out.open(format("static __forceinline__ auto fetch({})", parameters_of(loop)));
  print_code(out, loop, loads, lanes);
  std::vector<std::string> packs;
  for (Lane& lane : lanes) {
    for (auto& [id, value] : lane.values) {
      const std::string pack = value.substr(0, value.find('['));
      const auto place = std::ranges::find(packs, pack) - packs.begin();
      if (place == std::ssize(packs)) packs.push_back(pack);
      value = format("ahead{}.first{}", fmt::join(std::vector<std::string_view>(place, ".rest"), ""),
                     value.substr(pack.size()));
    }
  }
  out.line("return fetched({});", fmt::join(packs, ", "));
  out.close();
}

}  // namespace

void open_struct(SourceWriter& out, std::string_view name) {
  out.open(format("struct {}", name));
  out.line("using Args = ::Args;");
  out.line("static Status status(const Args& args) {{ return {}; }}", out.status());
}

void write_constants(SourceWriter& out, std::initializer_list<std::pair<std::string_view, int64_t>> constants) {
  for (const auto& [name, value] : constants) out.line("static constexpr int {} = {};", name, value);
}

void write_sizes(SourceWriter& out, std::initializer_list<std::pair<std::string_view, Dim>> sizes) {
  for (const auto& [name, size] : sizes)
    out.line("static int {}(const Args& args) {{ return {}; }}", name, out.integer(size));
}

void write_buffer(SourceWriter& out, std::string_view name, size_t slot) {
  out.line("static void* {}(const Args& args) {{ return {}; }}", name, out.buffer(slot));
}

void write_element_reader(SourceWriter& out, std::string_view name, const loop::Loop& loop) {
  Lanes lanes = lanes_of(loop, 1);
  out.open(format("static __forceinline__ auto {}({})", name, parameters_of(loop)));
  print_code(out, loop, loop.phases.front().code, lanes);
  out.line("return {};", lanes.front().values.at(value_of(loop)));
  out.close();
}

void write_left_reader(SourceWriter& out, const loop::Loop& loop, int64_t vector, DType dtype) {
  Lanes lanes = lanes_of(loop, vector);
  out.open(format("static __forceinline__ auto load_left({})", parameters_of(loop)));
  print_code(out, loop, loop.phases.front().code, lanes);
  const std::vector<std::string> values = values_in(lanes, value_of(loop));
  if (loads_whole_word(loop, lanes, out.slots(), dtype)) {
    out.line("return {};", values.front().substr(0, values.front().find('[')));
  } else {
    out.line("return Computed<{}, {}>{{{}}};", type_name(loop.code[value_of(loop)].dtype), vector,
             fmt::join(values, ", "));
  }
  out.close();
  const bool is_adjacent = std::ranges::all_of(loop.code, [&](const loop::Instruction& load) {
    return load.kind != Kind::load || lanes[1].resolve(load.position) - lanes[0].resolve(load.position) == 1;
  });
  write_constants(out, {{"kNarrowsLeft", dtype == DType::f16}, {"kRowsAreAdjacent", !is_adjacent}});
}

void write_epilogue(SourceWriter& out, const Problem& problem, const loop::Loop& exact, int64_t run, FetchRoom room) {
  const Slot& output = problem.slots.back();
  const loop::Loop loop = loop::rounded_for(output.dtype, exact);
  const int64_t vector = vector_width(loop.axes[2].extent, run);
  write_constants(out, {{"kRun", run},
                        {"kVector", vector},
                        {"kChecksRange", output.checks_range() && loop::may_overflow_half(loop, value_of(loop))}});
  write_sizes(out, {{"rows", loop.axes[1].extent}, {"columns", loop.axes[2].extent}});
  out.line("using Sum = {};", type_name(anchor_of(*problem.body)->result().dtype()));
  out.line("using Result = {};", type_name(loop.code[value_of(loop)].dtype));
  out.line("using Stored = {};", type_name(output.dtype));

  Lanes lanes = lanes_of(loop, vector);
  const std::vector<loop::Id> fetched = loads_to_fetch(out, loop, room);
  write_fetch(out, loop, fetched, lanes);
  std::vector<loop::Id> rest = loop.phases.front().code;
  std::erase_if(rest, [&](loop::Id id) { return std::ranges::count(fetched, id) > 0; });
  for (size_t i = 0; i < lanes.size(); ++i) lanes[i].product = format("sums[{}]", i);
  out.line("template <class Ahead>");
  out.open(format("static __forceinline__ void compute({}, const Ahead& ahead, const Sum* sums, Result* results)",
                  parameters_of(loop)));
  print_code(out, loop, rest, lanes);
  for (size_t i = 0; i < lanes.size(); ++i) {
    const std::string result = format("results[{}]", i);
    out.line("{} = {};", result, std::exchange(lanes[i].values.at(value_of(loop)), result));
  }
  out.close();
  if (out.is_kept_inside()) return;
  write_buffer(out, "output", problem.output_slot());
  out.open(format("static __forceinline__ void store({}, const Result* results)", parameters_of(loop)));
  out.line("using ingot::store;");
  print_store(out, loop, loop.phases.front().store.value(), problem.output_slot(), lanes);
  out.close();
}

}  // namespace ingot::cuda
