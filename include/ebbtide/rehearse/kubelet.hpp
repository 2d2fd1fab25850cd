#pragma once

#include <functional>
#include <string_view>

#include "ebbtide/base/sys/loop.hpp"
#include "ebbtide/rehearse/run.hpp"

namespace ebbtide::rehearse {

/// What a kubelet can do to a running container.
class Runtime {
 public:
  virtual ~Runtime() = default;

  virtual void run_hook(CommandLine command) = 0;
  virtual bool hook_runs() const = 0;
  /// Whether the main process is a PID 1 with no handler for `signal`, which the kernel then drops.
  virtual bool drops(Signal signal) const = 0;
  /// Signals only the main process.
  virtual void signal(Signal signal) = 0;
  virtual void kill() = 0;
};

/// Stops a container as a kubelet does: the preStop sleep or hook, the stop signal, and then KILL.
/// The caller sets the `ending` of `run` if the container exits, which ends every wait.
struct Kubelet {
  /// Runs the loop until the container has exited or got KILL. `hook` is empty if it has none.
  void stop(Runtime& container, const CommandLine& hook) const;
  /// Runs the loop until `limit`, until `done` returns true, or until the container has exited.
  void wait(Instant limit, const std::function<bool()>& done = [] { return false; }) const;

  sys::Loop& loop;
  const RehearsalOptions& options;
  Run& run;
  std::function<void(std::string_view)> set_stage;
};

}  // namespace ebbtide::rehearse
