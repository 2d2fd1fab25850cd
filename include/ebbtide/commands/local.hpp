#pragma once

#include <string>

#include "ebbtide/base/report/log.hpp"
#include "ebbtide/rehearse/options.hpp"
#include "ebbtide/stop/init/options.hpp"
#include "ebbtide/stop/plan/settings.hpp"

/// The commands that need no API server. Each returns its exit status, or throws Fatal. With
/// `--preset auto` it resolves `settings` again, with the preset of the server that it finds.
namespace ebbtide::commands {

/// With no stop request in `options.signals` it is a plain init, and `plan` is not used.
int run(const init::InitOptions& options, const Settings& settings, const Plan& plan,
        report::Log& log);
/// It throws Fatal only before the drain has begun.
int drain(const Settings& settings, const Plan& plan, report::Log& log);
int count(const Settings& settings, const Plan& plan, report::Log& log);
int ready(const Settings& settings, const Plan& plan, report::Log& log);
/// Returns 0 if the `ebbtide` run is clean, and otherwise 3.
int rehearse(rehearse::RehearsalOptions options, report::Log& log);
int install(const std::string& directory, report::Log& log);

}  // namespace ebbtide::commands
