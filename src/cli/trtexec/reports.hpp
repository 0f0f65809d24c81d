// What trtexec prints and exports after a build and after a run.
#pragma once

#include "flags.hpp"
#include "ingot/trace.hpp"

namespace ingot::cli::trtexec {

struct SummaryOptions {
  std::size_t calls_per_average;
  std::vector<double> percentiles;
};

SummaryOptions summary_options(const Flags& flags);

void report_layers(const Flags& flags, const Engine& engine);
void report_results(const Flags& flags, const Engine& engine, const Arrays& inputs);
void report_times(const Flags& flags, const SummaryOptions& summary, const Trace& trace);
/// Times the layers in a run of their own, about as long as that of `trace`.
void report_profile(const Flags& flags, const Engine& engine, const Arrays& inputs, const Trace& trace);

}  // namespace ingot::cli::trtexec
