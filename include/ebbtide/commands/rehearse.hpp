#pragma once

#include "ebbtide/rehearse/options.hpp"
#include "ebbtide/report/log.hpp"

namespace ebbtide::commands {

/// Returns 0 if the `ebbtide` run lost no request and ended before KILL, and otherwise 3. Throws
/// Fatal if the server never came up.
int rehearse(const rehearse::Options& options, report::Log& log);

}  // namespace ebbtide::commands
