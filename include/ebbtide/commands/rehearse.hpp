#pragma once

#include "ebbtide/rehearse/options.hpp"
#include "ebbtide/report/log.hpp"

namespace ebbtide::commands {

/// Returns 0 if the `ebbtide` run is clean, and otherwise 3. Throws Fatal if the server never came
/// up.
int rehearse(rehearse::Options options, report::Log& log);

}  // namespace ebbtide::commands
