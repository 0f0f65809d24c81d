#include "backend/cuda/codegen/source_writer.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace ingot::cuda {
namespace {

bool varies(const AtomPtr& atom) {
  bool found = false;
  Dim(atom).for_each_symbol([&](const Atom& symbol) { found = found || symbol.text.starts_with('_'); });
  return found;
}

template <class T>
size_t place_in(std::vector<T>& items, const T& item) {
  const auto place = static_cast<size_t>(std::ranges::find(items, item) - items.begin());
  if (place == items.size()) items.push_back(item);
  return place;
}

}  // namespace

std::string_view type_name(DType dtype) {
  constexpr auto names = std::to_array<std::string_view>(
      {"bool", "signed char", "unsigned char", "short", "unsigned short", "int", "unsigned", "long long",
       "unsigned long long", "Float8", "Half", "BFloat", "float", "double"});
  return names.at(static_cast<size_t>(dtype));
}

Dim reduced_guard(const Dim& guard) {
  int64_t common = 0;
  for (const Term& term : guard.terms()) common = std::gcd(common, term.coefficient);
  return provably_non_negative(guard) ? 0 : guard / std::max<int64_t>(common, 1);
}

void SourceWriter::open(std::string_view head) {
  line("{} {{", head);
  scopes_.emplace_back();
}

void SourceWriter::begin_step(std::vector<Slot> slots, size_t steps_back, bool is_kept_inside) {
  slots_ = std::move(slots);
  steps_back_ = steps_back;
  is_kept_inside_ = is_kept_inside;
}

void SourceWriter::write_entry(std::string_view call, int64_t threads, int64_t resident, int64_t cluster) {
  threads_ = threads;
  open(format("extern \"C\" __global__ void __launch_bounds__({}{}){} entry(const __grid_constant__ Args args)",
              threads, resident > 0 ? format(", {}", resident) : "",
              cluster > 1 ? format(" __cluster_dims__({})", cluster) : ""));
  line("{};", call);
  line("finish_in_order(args.status);");
  close();
}

void SourceWriter::close(std::string_view tail) {
  scopes_.pop_back();
  line("}}{}", tail);
}

std::string SourceWriter::fresh_name() { return format("_v{}", name_count_++); }

std::string SourceWriter::let(const std::string& expression) {
  for (const auto& scope : scopes_) {
    if (const auto found = scope.find(expression); found != scope.end()) return found->second;
  }
  const std::string& name = scopes_.back()[expression] = fresh_name();
  line("const auto {} = {};", name, expression);
  return name;
}

std::string SourceWriter::buffer(size_t slot) {
  return format("args.buffers[{}]", place_in(used_slots_, SlotRef{slot, steps_back_}));
}

std::string SourceWriter::size_argument(const Dim& size) {
  return size.is_constant() ? size.text() : format("args.sizes[{}]", place_in(sizes_, size));
}

std::string SourceWriter::varying_atom(const Atom& atom) {
  if (atom.kind == Atom::Kind::symbol) return atom.text;
  const std::string a = integer(atom.left);
  const std::string b = integer(atom.right);
  if (atom.kind != Atom::Kind::floordiv)
    return let(format("{}({}, {})", atom.kind == Atom::Kind::min ? "min" : "max", a, b));
  if (provably_non_negative(atom.left)) return let(format("int(unsigned({}) / unsigned({}))", a, b));
  return let(format("floor_div({}, {})", a, b));
}

// The host multiplies out whatever does not vary. The constant is added last, so that it can fold into an address.
std::string SourceWriter::integer(const Dim& dim) {
  std::vector<Term> fixed;
  std::map<std::string, Dim> scales;  // by the product of the factors that vary
  for (Term term : dim.terms()) {
    std::string product;
    for (const AtomPtr& factor : term.factors) {
      if (varies(factor)) product += (product.empty() ? "" : " * ") + varying_atom(*factor);
    }
    std::erase_if(term.factors, varies);
    if (product.empty()) {
      fixed.push_back(std::move(term));
    } else {
      scales[product] = scales[product] + Dim(0, {std::move(term)});
    }
  }
  if (scales.empty()) return size_argument(dim);
  std::vector<std::string> parts;
  parts.reserve(scales.size() + 1);
  for (const auto& [product, scale] : scales)
    parts.push_back(scale == 1 ? product : product + " * " + size_argument(scale));
  // A large constant cancels against the fixed terms, as in a remainder, and only their sum fits an int.
  constexpr int64_t largest_folded = int64_t{1} << 24;
  const int64_t folded = fixed.empty() || std::abs(dim.offset()) <= largest_folded ? dim.offset() : 0;
  if (!fixed.empty()) parts.push_back(size_argument(Dim(dim.offset() - folded, std::move(fixed))));
  const std::string sum = let(format("{}", fmt::join(parts, " + ")));
  return folded == 0 ? sum : format("({} + {})", sum, folded);
}

std::string SourceWriter::condition(const Shape& guards) {
  std::vector<std::string> tests;
  for (const Dim& guard : guards) {
    if (provably_non_negative(guard)) continue;
    tests.push_back(integer(reduced_guard(guard)) + " >= 0");
  }
  return tests.empty() ? "true" : let(format("{}", fmt::join(tests, " && ")));
}

Kernel SourceWriter::finish(std::string_view header, Dim blocks, std::vector<TensorMapSpec> maps) && {
  const auto array = [](std::string_view member, size_t count) {
    return count > 0 ? format("  {}[{}];\n", member, count) : "";
  };
  std::string source =
      format("#include \"{}\"\nusing namespace ingot;\n\nstruct Args {{\n{}{}  Status status;\n{}}};\n\n{}", header,
             array("TensorMap maps", maps.size()), array("void* buffers", used_slots_.size()),
             array("int sizes", sizes_.size()), text_);
  return {.source = std::move(source),
          .maps = std::move(maps),
          .slots = std::move(used_slots_),
          .sizes = std::move(sizes_),
          .blocks = std::move(blocks),
          .threads = threads_};
}

}  // namespace ingot::cuda
