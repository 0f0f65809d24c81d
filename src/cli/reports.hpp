// What `inspect` and `bench` print, for people and as JSON.
#pragma once

#include "ingot/benchmark.hpp"

namespace ingot::cli {

std::string engine_text(const Engine& engine);
std::string engine_json(const Engine& engine);

std::string benchmark_text(const Engine& engine, const Arrays& inputs, const Benchmark& result);
/// One line, so that several measurements make JSON Lines.
std::string benchmark_json(const Engine& engine, const Arrays& inputs, const Benchmark& result);

}  // namespace ingot::cli
