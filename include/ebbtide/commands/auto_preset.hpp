#pragma once

#include <optional>
#include <span>

#include "ebbtide/base/report/log.hpp"
#include "ebbtide/base/sys/process.hpp"
#include "ebbtide/stop/init/recipients.hpp"
#include "ebbtide/stop/plan/settings.hpp"
#include "ebbtide/stop/recognition/choice.hpp"

/// Turns what `--preset auto` has recognised into the plan that a command follows.
namespace ebbtide::commands {

/// A named preset is for its server's own process. Returns that server if `programs` has one, and
/// no script above it traps `signal`. Otherwise a script or a manager gets the signal, and may
/// abort a database's transactions, so `plan` is changed to end the sessions first.
const recognition::Program* follow_named_preset(std::span<const recognition::Program> programs,
                                                const Settings& settings, Signal signal,
                                                Plan& plan);

/// Returns the plan that the user's options give with the chosen preset. If
/// they contradict that preset, it warns and returns nothing.
std::optional<Plan> plan_for(const recognition::Choice& choice, const Settings& settings,
                             const Plan& given, report::Log& log);

/// Logs what was recognised, and what the stop will do under `plan`, whose stop signal is `signal`.
void log_choice(const recognition::Choice& choice, const Plan& plan, Signal signal,
                report::Log& log);

/// Warns if the stop would harm one of the servers in `programs`, and says what --sql-client would
/// gain where it is missing. This is for any preset, and for none.
void advise(std::span<const recognition::Program> programs, const Plan& plan,
            const init::StopMethod& method, report::Log& log);

/// What `drain` or `count` works with.
struct Subject {
  Plan plan;
  std::optional<sys::Process> target;

  /// The process that stands for the server: the target, or in a pod the container's main process.
  /// On a host, with no target, there is no telling which process is meant.
  std::optional<sys::ProcessInfo> server() const;
};

/// Opens the plan's target, if it has one, and throws Fatal if that fails. It also examines the
/// target, or else the container that we run in. With `--preset auto` that chooses the plan. With
/// that or the server's own preset, a target that only wraps the server is replaced by it.
Subject find_subject(const Settings& settings, const Plan& given, report::Log& log);

}  // namespace ebbtide::commands
