// What the reports for people have in common.
#pragma once

#include "ingot/inspection.hpp"

namespace ingot::inspection {

/// The name of the layer that a step stands for, or else its op.
std::string title_of(const StepDetail& step);

/// Such as "conv1 (Conv), relu (Relu)".
std::string layers_text(const StepDetail& step);

/// Such as "conv add max". A long chain is cut short.
std::string ops_text(const StepDetail& step);

/// Such as "cpu, fp32, image=1x3x224x224".
std::string conditions_text(const Inspection& found);

}  // namespace ingot::inspection
