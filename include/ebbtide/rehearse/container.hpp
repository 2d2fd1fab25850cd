#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ebbtide/core/words.hpp"
#include "ebbtide/sys/proc.hpp"
#include "ebbtide/sys/reaper.hpp"

namespace ebbtide::rehearse {

/// Runs a command as a container runtime would, as far as that is possible without privileges. The
/// command has a session of its own and no terminal, only its main process is signalled, and when
/// that ends, every process that it started is killed. This process becomes a subreaper, so that
/// none of them can escape.
class Container {
 public:
  struct Callbacks {
    std::function<void(std::string_view)> line;  ///< A line of standard output or standard error.
    std::function<void(sys::WaitStatus)> exited;
  };

  /// Throws Fatal if the command cannot be started.
  Container(sys::Loop& loop, sys::Reaper& reaper, const CommandLine& command,
            std::vector<std::string> environment, Callbacks callbacks);
  Container(const Container&) = delete;
  Container& operator=(const Container&) = delete;
  /// Kills all that is left, and waits for it to go.
  ~Container();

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
  pid_t main_ = -1;
  sys::Fd output_;
  sys::Ticket reader_;
  std::string line_;
  std::vector<std::string> tail_;
};

}  // namespace ebbtide::rehearse
