#pragma once

#include "ebbtide/cli/settings.hpp"
#include "ebbtide/core/log_options.hpp"
#include "ebbtide/core/plan.hpp"
#include "ebbtide/init/options.hpp"
#include "ebbtide/report/log.hpp"

/// From settings to what the local commands take. These throw a usage error, and touch nothing.
namespace ebbtide::cli {

LogOptions make_log_options(const Settings& settings);

/// Applies the preset, and drops from `settings` what a higher origin has overruled.
Plan make_plan(Settings& settings, bool in_kubernetes);

/// What `run` does with `plan` as an init. `log` must outlive the result.
init::Options make_init_options(const Plan& plan, CommandLine command, report::Log& log);

}  // namespace ebbtide::cli
