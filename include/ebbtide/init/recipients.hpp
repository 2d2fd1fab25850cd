#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ebbtide/core/timing.hpp"
#include "ebbtide/recognition/snapshot.hpp"

/// Pure decisions about which processes get the stop signal, and when.
namespace ebbtide::init {

/// How the backend is stopped.
struct StopMethod {
  Signal signal = SIGTERM;
  /// Whether a recognised server gets its preset's signal in place of `signal`.
  bool per_server = false;
  /// Whether a proxy is stopped first, so that the server behind it can finish the proxy's
  /// requests.
  bool proxies_first = false;

  Signal signal_for(const recognition::Program& program) const;
};

struct Recipient {
  sys::ProcessInfo process;
  Signal signal = no_signal;
};

/// A process that is not signalled when its parent exits, because the parent may have passed the
/// signal on, or because it reads a server's output and will end by itself.
struct Deferred {
  sys::ProcessInfo process;
  /// Where /proc does not show signal handlers, this is the PID of the program that got the signal.
  /// If the signal kills that program, it had no handler, and cannot have passed the signal on.
  pid_t unless_killed = 0;
  bool reads_pipeline = false;
};

struct Recipients {
  std::vector<Recipient> now;
  std::vector<Deferred> deferred;
  /// Launchers, which get no signal because their commands get it directly.
  std::vector<Recipient> bypassed;
  /// Whether a program that needs the signal may have been missed, so that it is worth looking at
  /// the same tree again later.
  bool uncertain = false;
};

enum class Attempt {
  first,
  /// The time for doubt is over: a shell whose traps cannot be seen is taken to have none.
  last,
};

/// Decides who gets a stop signal that is meant for `root`. That is `root` itself, unless it is a
/// launcher, and also the commands of a shell that will not pass the signal on.
Recipients find_recipients(const recognition::Program& root, const StopMethod& method,
                           Attempt attempt);

/// The proxies that must exit before anything else is signalled. There are none if no other
/// program runs beside them, or if a script's trap is in charge of them.
std::vector<Recipient> find_leading_proxies(std::span<const recognition::Program> roots,
                                            const StopMethod& method);

/// When processes that were deferred or held back at `now` are signalled after all. It is late,
/// because this may be their second signal, but leaves them some time, because it may be the first.
Instant end_of_deferral(const Timing& timing, std::optional<Instant> requested_at, Instant now);

/// When leftovers are out of time, if the child exited at `now`.
Instant end_of_leftovers(const Timing& timing, std::optional<Instant> requested_at, Instant now);

}  // namespace ebbtide::init
