#pragma once

#include <sys/types.h>

#include <vector>

#include "ebbtide/base/sys/socket_walk.hpp"
#include "ebbtide/stop/engine/engine.hpp"

namespace ebbtide::drain {

using ebbtide::SignalStep;

struct Sent {
  std::vector<pid_t> pids;  ///< Those that got the very signal that was asked for.
  bool by_another = false;  ///< Another drain has sent it.
  /// The last other signal that was sent and logged in its place, because a server has its own.
  Signal substitute = no_signal;
};

/// Whether this drain is the one to do something that must be done only once.
enum class Turn {
  ours,
  taken,  ///< Another drain has done it.
  busy,   ///< Another drain is doing it. Ask again, in case that one is killed.
};

/// The server that a Session stops: the child of `run`, or the target of `drain`.
class Backend {
 public:
  struct Traits {
    sys::Scope scope;
    Signal stop_signal = no_signal;
    ExitWait exit_wait = ExitWait::none;
    /// True for `drain`, which may draw on the terminal, and dies if the backend is PID 1 and
    /// exits.
    bool standalone = false;
    /// Whether a process is left to watch the end when the hook returns before it.
    bool stays_to_watch = false;
  };

  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual Traits traits() const = 0;
  /// An error ends the drain, except at the notify step.
  virtual Result<Sent> send(SignalStep step, Signal signal) = 0;
  /// Whether some drain, perhaps another, has sent the stop signal.
  virtual bool is_signalled() const { return false; }
  /// If the turn is ours, make the stop calls and then say `commit_stop_call`.
  virtual Turn claim_stop_call() { return Turn::ours; }
  virtual void commit_stop_call() {}
  /// Gives up the turn. Unless the calls were committed, the next drain makes them again.
  virtual void release_stop_call() {}
};

}  // namespace ebbtide::drain
