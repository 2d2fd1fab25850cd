#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ebbtide/core/exit.hpp"
#include "ebbtide/core/signal_rules.hpp"
#include "ebbtide/core/words.hpp"
#include "ebbtide/sys/signals.hpp"
#include "ebbtide/sys/spawn.hpp"

namespace ebbtide::init {

enum class TerminalPolicy {
  lend,       ///< The child has it whenever we would, and its Ctrl-Z suspends us too.
  seize,      ///< The child makes itself the foreground, even if we are not.
  surrender,  ///< We give it up, for the child's new session.
  leave,
};

enum class LeftoverPolicy {
  stop,          ///< Signal them, and wait. Also looks behind shells for the server.
  signal_group,  ///< Send TERM, as rewritten, to the child's group, and do not wait.
  ignore,
};

/// Our exit status when the command cannot start.
struct StartStatuses {
  int not_found = static_cast<int>(ExitCode::not_found);
  int denied = static_cast<int>(ExitCode::cannot_execute);
  int other = static_cast<int>(ExitCode::cannot_execute);
};

/// Where the supervisor's words go. It does not even compose those that have no listener.
struct SupervisorLog {
  std::function<void(const std::string&)> error;
  std::function<void(const std::string&)> warn;
  std::function<void(const std::string&)> trace;
  std::function<void(pid_t)> reaped_orphan;
};

/// How to supervise. The defaults are those of `run`; tini and dumb-init are other values.
struct Options {
  CommandLine command;
  SignalRules signals;
  bool group = false;
  std::vector<int> success_exits;
  Signal final_signal = no_signal;

  sys::Placement placement = sys::Placement::new_group;
  TerminalPolicy terminal = TerminalPolicy::lend;
  LeftoverPolicy leftovers = LeftoverPolicy::stop;
  bool subreaper = true;
  sys::SignalSet suspend_self_on;  ///< After forwarding one of these, we stop ourselves.
  Signal parent_death_signal = no_signal;
  bool leave_directory = false;
  bool shell_fallback = false;
  StartStatuses start_statuses;
  SupervisorLog log;
};

}  // namespace ebbtide::init
