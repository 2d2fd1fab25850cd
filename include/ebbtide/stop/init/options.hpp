#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ebbtide/base/core/exit.hpp"
#include "ebbtide/base/core/words.hpp"
#include "ebbtide/base/sys/proc.hpp"
#include "ebbtide/base/sys/spawn.hpp"
#include "ebbtide/stop/plan/signal_rules.hpp"

namespace ebbtide::init {

/// Who has the controlling terminal.
enum class TerminalPolicy {
  lend,  ///< The child is in the foreground whenever we would be, and its Ctrl-Z suspends us too.
  lend_on_demand,  ///< The same, but only once the child reads from the terminal or configures it.
  seize,           ///< The child takes the foreground, even if we are in the background.
  surrender,       ///< We give the terminal up, and the child's new session takes it.
  leave,           ///< Nothing changes.
};

/// What happens to leftovers: the descendants that still run when the child has exited.
enum class LeftoverPolicy {
  stop,          ///< Signal them, and wait for them.
  signal_group,  ///< Send TERM, or what it is mapped to, to the child's group, and do not wait.
  ignore,
};

/// Our exit status when the command cannot start.
struct StartStatuses {
  int not_found = static_cast<int>(ExitCode::not_found);
  int denied = static_cast<int>(ExitCode::cannot_execute);
  int other = static_cast<int>(ExitCode::cannot_execute);
};

/// `trace` and `reaped_orphan` may be empty, and then their messages are not even formatted.
struct SupervisorLog {
  std::function<void(const std::string&)> error;
  std::function<void(const std::string&)> warn;
  std::function<void(const std::string&)> trace;
  std::function<void(pid_t)> reaped_orphan;
  /// Takes each signal of the stop, once it has been sent. It must not throw.
  std::function<void(const sys::ProcessInfo&, Signal)> sent;
};

/// The defaults are those of `run`. Other values imitate tini and dumb-init.
struct InitOptions {
  CommandLine command;
  SignalRules signals;
  bool group = false;
  std::vector<int> success_exits;
  Signal final_signal = no_signal;
  /// Whether a running server's own signal is a stop request too, as under `--preset auto`.
  bool stops_on_server_signals = false;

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
