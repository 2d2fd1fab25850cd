#pragma once

#include <string>

#include "ebbtide/core/plan.hpp"
#include "ebbtide/init/options.hpp"
#include "ebbtide/report/log.hpp"

/// The commands that need no API server. Each returns its exit status, or throws Fatal.
namespace ebbtide::commands {

/// With no stop request in `options.signals` it is a plain init, and `plan` is not used.
int run(const init::Options& options, const Plan& plan, report::Log& log);
int drain(const Plan& plan, report::Log& log);
int count(const Plan& plan, report::Log& log);
int ready(const Plan& plan, report::Log& log);
int install(const std::string& directory, report::Log& log);

}  // namespace ebbtide::commands
