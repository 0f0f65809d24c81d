#include "runtime/profiles.hpp"

#include <algorithm>
#include <array>

#include "ir/evaluate.hpp"
#include "runtime/arguments.hpp"
#include "runtime/compiled_model.hpp"

namespace ingot {
namespace {

/// A symbol whose value is to be guessed.
struct FreeSize {
  const Atom* symbol;
  bool is_batch;
  int64_t first_guess;
};

/// An image's side or a sequence's length, and less where more free axes multiply.
int64_t plausible_size(const Shape& shape) {
  const auto free_axes = std::count_if(shape.begin() + 1, shape.end(), [](const Dim& size) { return size.atom(); });
  if (free_axes <= 2) return 224;
  return free_axes == 3 ? 32 : 8;
}

/// The symbols that `fixed` lacks, with the batch sizes last.
std::vector<FreeSize> free_sizes(const Model& model, const Bindings& fixed, int64_t batch) {
  std::map<std::string, FreeSize> by_name;
  for (const Value& input : model.graph.parameters()) {
    for (size_t axis = 0; axis < input.rank(); ++axis) {
      const Atom* symbol = input.shape()[axis].atom();
      if (!symbol || fixed.contains(symbol->text)) continue;
      if (axis == 0) {
        by_name[symbol->text] = {symbol, true, batch};
      } else {
        by_name.emplace(symbol->text, FreeSize{symbol, false, plausible_size(input.shape())});
      }
    }
  }
  std::vector<FreeSize> sizes;
  for (const auto& entry : by_name) sizes.push_back(entry.second);
  std::ranges::stable_sort(sizes, {}, &FreeSize::is_batch);
  return sizes;
}

void assign(Bindings& bindings, const FreeSize& size, int64_t value) {
  bindings[size.symbol->text] = std::clamp(value, size.symbol->bounds.low, size.symbol->bounds.high);
}

int64_t failed_checks(const Model& model, const Bindings& bindings) {
  return std::ranges::count_if(model.checks, [&](const Check& check) { return check.margin.evaluate(bindings) < 0; });
}

/// Gives all of `group` the one value that fails the fewest checks, if that is fewer than now.
void improve(const Model& model, std::span<const FreeSize> group, Bindings& bindings) {
  constexpr auto usual_sizes = std::to_array<int64_t>({256, 128, 64, 32, 512, 1024});
  constexpr int64_t largest_guess = 4096;
  int64_t fewest = failed_checks(model, bindings);
  const auto consider = [&](int64_t value) {
    if (fewest == 0) return;
    Bindings trial = bindings;
    for (const FreeSize& size : group) assign(trial, size, value);
    if (const int64_t failed = failed_checks(model, trial); failed < fewest) {
      fewest = failed;
      bindings = std::move(trial);
    }
  };
  for (const int64_t value : usual_sizes) consider(value);
  for (int64_t value = 1; value <= largest_guess; ++value) consider(value);
}

/// Completes `bindings`. The result may still fail checks.
Bindings guess(const Model& model, Bindings bindings, const Bindings& preferred, int64_t batch) {
  const std::vector<FreeSize> sizes = free_sizes(model, bindings, batch);
  for (const FreeSize& size : sizes) {
    const auto found = preferred.find(size.symbol->text);
    assign(bindings, size, found == preferred.end() ? size.first_guess : found->second);
  }
  // Height and width often have to move together.
  improve(model, {sizes.begin(), std::ranges::find(sizes, true, &FreeSize::is_batch)}, bindings);
  for (const FreeSize& size : sizes) improve(model, {&size, 1}, bindings);
  return bindings;
}

}  // namespace

Bindings profile_for(const Model& model, const Shapes& given, const Bindings& preferred) {
  const Values& inputs = model.graph.parameters();
  Bindings fixed;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto found = given.find(model.input_names[i]);
    if (found == given.end()) continue;
    if (inputs[i].dtype() == DType::list) {
      throw Error({.where = format("input '{}'", found->first),
                   .cause = "it is a sequence or an optional, which has no shape to tune for",
                   .fix = "leave its shape out"});
    }
    for (size_t axis = 0; axis < std::min(inputs[i].rank(), found->second.size()); ++axis) {
      if (const Atom* symbol = inputs[i].shape()[axis].atom()) fixed.emplace(symbol->text, found->second[axis]);
    }
  }
  Shapes shapes = given;
  shapes.merge(input_shapes_at(model, guess(model, fixed, preferred, 1)));
  return bind_shapes(model, in_model_order("input", describe(model.input_names, inputs), shapes));
}

std::vector<Bindings> default_profiles(const Model& model) {
  std::vector<Bindings> profiles;
  for (const int64_t batch : {1, 32}) {
    Bindings profile = guess(model, {}, {}, batch);
    if (failed_checks(model, profile) == 0 && std::ranges::count(profiles, profile) == 0) {
      profiles.push_back(std::move(profile));
    }
  }
  return profiles;
}

std::vector<Bindings> choose_profiles(const Model& model, const std::vector<Shapes>& requested) {
  if (requested.empty()) return default_profiles(model);
  std::vector<Bindings> profiles;
  for (const Shapes& shapes : requested) {
    Bindings profile = profile_for(model, shapes);
    if (std::ranges::count(profiles, profile) == 0) profiles.push_back(std::move(profile));
  }
  return profiles;
}

ShapeRange completed_range(const Model& model, const ShapeRange& range) {
  const Bindings opt = profile_for(model, range.opt);
  ShapeRange whole{input_shapes_at(model, profile_for(model, range.min, opt)), input_shapes_at(model, opt),
                   input_shapes_at(model, profile_for(model, range.max, opt))};
  for (const auto& [name, usual] : whole.opt) {
    const Sizes& least = whole.min.at(name);
    const Sizes& most = whole.max.at(name);
    if (std::ranges::equal(least, usual, std::less_equal()) && std::ranges::equal(usual, most, std::less_equal()))
      continue;
    throw Error({.where = format("input '{}'", name),
                 .cause = format("its shapes are out of order: min {}, opt {}, max {}", least, usual, most),
                 .fix = "make min <= opt <= max on every axis"});
  }
  return whole;
}

Bindings smallest_sizes(const Model& model, std::span<const Bindings> profiles) {
  if (profiles.empty()) return {};
  Bindings sizes = profiles.front();
  for (const Value& input : model.graph.parameters()) {
    const Atom* batch = input.rank() > 0 ? input.shape().front().atom() : nullptr;
    if (batch) sizes[batch->text] = std::max<int64_t>(batch->bounds.low, 1);
  }
  const auto holds = [&](const Check& check) { return check.margin.evaluate(sizes) >= 0; };
  return std::ranges::all_of(model.checks, holds) ? sizes : profiles.front();
}

}  // namespace ingot
