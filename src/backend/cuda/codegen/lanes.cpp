#include "backend/cuda/codegen/lanes.hpp"

#include <algorithm>
#include <bit>
#include <set>
#include <tuple>

#include "loop/rounding.hpp"
#include "loop/writer.hpp"

namespace ingot::cuda {
namespace {

using loop::Instruction;
using Kind = Instruction::Kind;

constexpr int64_t widest_access = 16;

/// The part of one aligned access that a lane takes.
struct Access {
  Dim start;
  int64_t width;
  int64_t place;
};

/// Gives each lane the widest aligned run of positions that is wanted whole, under one condition.
std::vector<Access> group_accesses(const Shape& positions, const std::vector<std::string>& conditions, DType dtype) {
  const auto key = [&](size_t lane, int64_t shift) {
    const Dim& position = positions[lane];
    return std::tuple((position - position.offset()).text(), conditions[lane], position.offset() + shift);
  };
  std::set<decltype(key(0, 0))> wanted;
  for (size_t lane = 0; lane < positions.size(); ++lane) wanted.insert(key(lane, 0));
  std::vector<Access> accesses;
  for (size_t lane = 0; lane < positions.size(); ++lane) {
    const Dim& position = positions[lane];
    for (int64_t width =
             vector_width(position - position.offset(), widest_access / static_cast<int64_t>(size_of(dtype)));
         ; width /= 2) {
      const int64_t place = (Dim(position.offset()) % width).value();
      if (std::distance(wanted.lower_bound(key(lane, -place)), wanted.lower_bound(key(lane, width - place))) < width)
        continue;
      accesses.push_back({position - place, width, place});
      break;
    }
  }
  return accesses;
}

std::string print_guards(SourceWriter& out, const Instruction& instruction, const Lane& lane) {
  Shape guards;
  for (const Dim& guard : instruction.guards) guards.push_back(lane.resolve(guard));
  return out.condition(guards);
}

void print_load(SourceWriter& out, const Instruction& load, loop::Id id, Lanes& lanes) {
  Shape positions;
  std::vector<std::string> conditions;
  for (const Lane& lane : lanes) {
    positions.push_back(lane.resolve(load.position));
    conditions.push_back(print_guards(out, load, lane));
  }
  const Slot& slot = out.slot(load.buffer);
  const auto accesses = group_accesses(positions, conditions, slot.dtype);
  for (size_t i = 0; i < lanes.size(); ++i) {
    const std::string start = out.integer(accesses[i].start);
    const std::string pack = out.let(format("load<{}, {}, {}>({}, {}, {})", type_name(slot.dtype), accesses[i].width,
                                            slot.is_constant, out.buffer(load.buffer), start, conditions[i]));
    lanes[i].values[id] = format("{}[{}]", pack, accesses[i].place);
  }
}

std::string print_scalar(SourceWriter& out, const Instruction& instruction, Lane& lane) {
  std::vector<std::string> operands;
  operands.reserve(instruction.operands.size());
  for (const loop::Id operand : instruction.operands) operands.push_back(lane.values.at(operand));
  const std::string_view type = type_name(instruction.dtype);
  switch (instruction.kind) {
    case Kind::literal: return out.let(print_literal(instruction.literal));
    case Kind::index:
      return out.let(format("static_cast<{}>({})", type, out.integer(lane.resolve(instruction.position))));
    case Kind::inside: return print_guards(out, instruction, lane);
    case Kind::apply:
      return out.let(format("{}::{}({})", instruction.approximate ? "quick" : "scalar", name_of(instruction.fn),
                            fmt::join(operands, ", ")));
    case Kind::cast:
      return out.let(
          format("widen(narrow<{}>(scalar::convert<{}>({})))", type_name(instruction.rounded_to), type, operands[0]));
    case Kind::lookup: {
      const std::string size = out.integer(instruction.position);
      const std::string is_used = print_guards(out, instruction, lane);
      std::string name = out.let(format("checked_index({}, {}, {}, {})", out.status(), operands[0], size, is_used));
      lane.variables[instruction.variable.text()] = Dim::symbol(name, instruction.variable.bounds());
      return name;
    }
    default: return lane.product;
  }
}

}  // namespace

Dim Lane::resolve(const Dim& dim) const {
  return dim.substitute([&](const Atom& symbol) {
    const auto found = variables.find(symbol.text);
    return found == variables.end() ? std::nullopt : std::optional(found->second);
  });
}

Lanes spread(const Lanes& lanes, const loop::Axis& axis, const std::string& variable, int64_t count) {
  const Dim first = axis.extent == count ? 0 : loop::make_axis(variable, axis.extent / count).variable * count;
  Lanes result;
  for (const Lane& lane : lanes) {
    for (int64_t i = 0; i < count; ++i) result.emplace_back(lane).variables[axis.variable.text()] = first + i;
  }
  return result;
}

int64_t vector_width(const Dim& extent, int64_t limit) {
  while (!extent.divisible_by(limit)) limit /= 2;
  return limit;
}

std::string print_literal(const Tensor& scalar) {
  if (scalar.dtype() == DType::f32)
    return format("__uint_as_float({:#x}u)", std::bit_cast<std::uint32_t>(*scalar.data<float>()));
  if (scalar.dtype() == DType::f64)
    return format("__longlong_as_double({:#x}ull)", std::bit_cast<std::uint64_t>(*scalar.data<double>()));
  return format("static_cast<{}>({:#x}ull)", type_name(scalar.dtype()), scalar.to_vector<std::uint64_t>().front());
}

void print_code(SourceWriter& out, const loop::Loop& loop, std::span<const loop::Id> code, Lanes& lanes) {
  for (const loop::Id id : code) {
    const Instruction& instruction = loop.code[id];
    if (instruction.kind == Kind::load) {
      print_load(out, instruction, id, lanes);
    } else if (instruction.kind != Kind::reduce) {
      for (Lane& lane : lanes) lane.values[id] = print_scalar(out, instruction, lane);
    }
  }
}

void print_store(SourceWriter& out, const loop::Loop& loop, const loop::Store& store, size_t slot, const Lanes& lanes) {
  Shape positions;
  std::map<std::string, std::string> value_at;
  for (const Lane& lane : lanes)
    value_at[positions.emplace_back(lane.resolve(store.position)).text()] = lane.values.at(store.value);
  const DType dtype = out.slot(slot).dtype;
  for (const Access& access : group_accesses(positions, std::vector<std::string>(lanes.size()), dtype)) {
    if (access.place != 0) continue;
    std::vector<std::string> values;
    for (int64_t i = 0; i < access.width; ++i) values.push_back(value_at.at((access.start + i).text()));
    const std::string start = out.integer(access.start);
    out.line("store<{}>({}, {}, {{{}}});", type_name(dtype), out.buffer(slot), start, fmt::join(values, ", "));
  }
  if (!out.slot(slot).checks_range() || !loop::may_overflow_half(loop, store.value)) return;
  std::vector<std::string> values;
  for (const Lane& lane : lanes) values.push_back(lane.values.at(store.value));
  out.line("check_half_range({}, {{{}}});", out.status(), fmt::join(values, ", "));
}

}  // namespace ingot::cuda
