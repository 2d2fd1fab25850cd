#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ebbtide/rehearse/launch.hpp"
#include "ebbtide/sys/proc.hpp"
#include "ebbtide/sys/reaper.hpp"

namespace ebbtide::rehearse {

/// Runs a command as a container runtime would. The command has a session of its own and no
/// terminal, only its main process is signalled, and when that ends, every process that it started
/// is killed. This process becomes a subreaper, so that none of them can escape.
class Container {
 public:
  struct Callbacks {
    std::function<void(std::string_view)> line;  ///< A line of standard output or standard error.
    std::function<void(sys::WaitStatus)> exited;
  };

  /// Throws Fatal if the command cannot be started.
  Container(sys::Loop& loop, sys::Reaper& reaper, Launch main, Callbacks callbacks);
  Container(const Container&) = delete;
  Container& operator=(const Container&) = delete;
  /// Kills all that is left, and waits for it to go.
  ~Container();

  /// Runs another command in the container, and calls `done` when that has ended.
  void exec(Launch what, std::function<void()> done);
  /// The main process, as we see it, or -1 once it has ended.
  pid_t pid() const { return main_; }
  /// Whether the main process is a PID 1 with no handler for `signal`, which the kernel then drops.
  bool drops(Signal signal) const;
  /// Signals the main process, if that still runs.
  void signal(Signal signal) const;
  /// Sends KILL to every process, and returns whether there was any.
  bool kill() const;

  /// The last few lines of output.
  const std::vector<std::string>& tail() const { return tail_; }

 private:
  void read_output();
  void end_line();

  sys::Reaper& reaper_;
  Callbacks callbacks_;
  /// Our children from before the command, as after `database & exec ebbtide rehearse`.
  sys::ProcessTable strangers_;
  bool is_pid_1_;
  pid_t main_ = -1;
  pid_t guest_ = -1;  ///< The command of `exec`.
  sys::Fd output_;
  sys::Fd their_end_;
  sys::Ticket reader_;
  std::string line_;
  std::vector<std::string> tail_;
};

}  // namespace ebbtide::rehearse
