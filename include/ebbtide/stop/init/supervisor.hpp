#pragma once

#include <vector>

#include "ebbtide/stop/init/process_memory.hpp"
#include "ebbtide/stop/init/shutdown.hpp"
#include "ebbtide/stop/init/terminal.hpp"

namespace ebbtide::init {

/// An init for one child: the system calls around a Shutdown. Its owner calls `turn` until that
/// has finished, and begins a drain when it shows a stop request.
///
/// Any call may throw if memory runs out. Nothing is lost by that, and after
/// Shutdown::lose_drain, `turn` needs no memory.
class Supervisor {
 public:
  /// All arguments must outlive it.
  Supervisor(sys::Loop& loop, sys::Reaper& reaper, const InitOptions& options, Shutdown& shutdown);

  /// If the command cannot start, this logs why, and the Shutdown has finished.
  void start();
  /// Does what is due, or else runs the loop once, waiting no longer than until `limit`.
  void turn(Instant limit);

  /// Reads every process while the loop keeps running, so that a later look delays no signal.
  sys::ProcessTable read_ahead();
  Family family_in(const sys::ProcessTable& table) const;

  /// Returns the processes that got `signal`, for the caller to log. It logs any other signal.
  std::vector<pid_t> take_step(SignalStep step, Signal signal);

 private:
  Family look() const;
  bool is_child(pid_t pid) const { return pid == shutdown_.child() && shutdown_.child_runs(); }
  void on_signal(const sys::Delivery& delivery);
  bool stops_a_server(Signal signal) const;
  void forward(Signal signal);
  void on_child(pid_t pid, sys::WaitStatus status);
  /// Returns whether it has sent a signal.
  bool carry_out(const Instruction& action);

  sys::Loop& loop_;
  const sys::Reaper& reaper_;
  const InitOptions& options_;
  const SupervisorLog& log_;
  Shutdown& shutdown_;
  Terminal terminal_;
  ProcessMemory memory_;
  sys::Reaper::Subscription subscription_;
  sys::Ticket handler_;
};

}  // namespace ebbtide::init
