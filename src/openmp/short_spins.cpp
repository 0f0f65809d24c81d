// GNU OpenMP's threads spin for milliseconds at each barrier. Where other processes share the cores, a spinning thread
// keeps the one that it waits for off its core, and a call takes a hundred times as long.
//
// The only control is a variable that libgomp reads as it loads. This library is linked after libgomp, so it starts
// before it, and sets the variable for just that moment. A user's own setting stands.
#include <cstdlib>

#include "ingot/export.hpp"

namespace {

constexpr const char* variable = "GOMP_SPINCOUNT";
/// A thirtieth of the default. Much less, and threads fall asleep between the steps of a call.
constexpr const char* spins = "10000";

const bool is_ours = !std::getenv(variable) && !std::getenv("OMP_WAIT_POLICY") && ::setenv(variable, spins, 0) == 0;

}  // namespace

/// Called once libgomp has started, so that child processes do not inherit the setting.
extern "C" INGOT_API void ingot_openmp_has_started() {
  if (is_ours) ::unsetenv(variable);
}
