// Compiles the model in examples/digits, and asks it to read a digit drawn below.
#include <algorithm>
#include <iostream>
#include <span>

#include <ingot/ingot.hpp>

namespace {

constexpr std::string_view drawing =
    "..#####."
    ".....##."
    ".....#.."
    "..#####."
    "....#..."
    "...##..."
    "...#...."
    "..##....";

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: classify examples/digits/model\n";
    return 2;
  }
  try {
    const ingot::Engine engine = ingot::build(argv[1]);

    const ingot::Array image(ingot::DType::f32, {1, 8, 8, 1});
    std::ranges::transform(drawing, image.data<float>(), [](char pixel) { return pixel == '#' ? 16.0F : 0.0F; });
    const ingot::Array result = engine.run({{"image", image}}).at("probabilities");

    const std::span probabilities(result.data<float>(), result.size());
    const auto best = std::ranges::max_element(probabilities);
    std::cout << "digit " << best - probabilities.begin() << " with probability " << *best << '\n';
  } catch (const ingot::Error& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
