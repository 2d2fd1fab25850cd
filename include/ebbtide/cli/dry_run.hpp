#pragma once

#include <string>

#include "ebbtide/cli/options.hpp"
#include "ebbtide/core/plan.hpp"

namespace ebbtide::cli {

/// What --dry-run prints: the timeline, each value with its origin, and the grace period. With
/// --json, the same as one object.
std::string describe_dry_run(const Options& options, const Plan& plan, bool is_run);

}  // namespace ebbtide::cli
