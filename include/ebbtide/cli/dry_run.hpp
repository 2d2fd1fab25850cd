#pragma once

#include <string>

#include "ebbtide/cli/plan_options.hpp"

namespace ebbtide::cli {

/// What --dry-run prints: the timeline, the values with their origins, and the grace period. With
/// --json, the same as one object. Giving all those values as flags leads to the very same plan, so
/// a default that no value can stand for, such as the adaptive --settle, is left out.
///
/// It writes the defaults into the fields of `plan_options`, which belong to `options`.
std::string describe_dry_run(const Options& options, PlanOptions& plan_options, const Plan& plan);

}  // namespace ebbtide::cli
