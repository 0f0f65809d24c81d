// What `bench` prints, for people and as JSON. `steps` is null unless they were profiled.
#pragma once

#include "ingot/benchmark.hpp"
#include "ingot/profile.hpp"

namespace ingot::cli {

std::string benchmark_text(const Engine& engine, const Arrays& inputs, const Benchmark& result, const Profile* steps);
/// One line, so that several measurements make JSON Lines.
std::string benchmark_json(const Engine& engine, const Arrays& inputs, const Benchmark& result, const Profile* steps);

}  // namespace ingot::cli
