#pragma once

#include <string>

#include "ebbtide/cli/settings.hpp"
#include "ebbtide/core/plan.hpp"

namespace ebbtide::cli {

/// What --dry-run prints: the timeline, each value with its origin, and the grace period. With
/// --json, the same as one object.
std::string describe_dry_run(const Settings& settings, const Plan& plan);

}  // namespace ebbtide::cli
