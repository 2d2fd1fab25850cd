#pragma once

#include "ebbtide/cli/arguments.hpp"
#include "ebbtide/report/log.hpp"

namespace ebbtide::cli {

/// Checks the options of `rollout wait` or of a `machine` command, and runs it.
int run_cluster_command(const Settings& settings, const Operands& operands, report::Log& log);

}  // namespace ebbtide::cli
