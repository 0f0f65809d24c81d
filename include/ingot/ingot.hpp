// All of Ingot's C++ API. docs/cpp.md has examples.
#pragma once

#include "ingot/array.hpp"
#include "ingot/benchmark.hpp"
#include "ingot/build.hpp"
#include "ingot/context.hpp"
#include "ingot/deadline.hpp"
#include "ingot/engine.hpp"
#include "ingot/error.hpp"
#include "ingot/inspection.hpp"
#include "ingot/model_report.hpp"
#include "ingot/profile.hpp"
#include "ingot/stream.hpp"
#include "ingot/terminal.hpp"
#include "ingot/trace.hpp"
#include "ingot/verify.hpp"
