#pragma once

#include <string>

#include "ebbtide/core/engine.hpp"

/// A drain's plan and phases in words, for the log, the live view and --dry-run.
namespace ebbtide::drain {

/// What `phase` does or waits for.
std::string describe_phase(Phase phase, const Plan& plan, const Timing& timing, Signal stop_signal);

/// The whole drain in one line.
std::string describe_plan(const Rules& rules, const Plan& plan, Signal stop_signal);

}  // namespace ebbtide::drain
