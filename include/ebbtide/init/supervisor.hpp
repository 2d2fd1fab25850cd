#pragma once

#include <vector>

#include "ebbtide/init/process_reader.hpp"
#include "ebbtide/init/shutdown.hpp"
#include "ebbtide/init/terminal.hpp"

namespace ebbtide::init {

/// An init for one child: the system calls around a Shutdown. Its owner calls `turn` until that
/// has finished, and begins a drain when it shows a stop request.
///
/// Any call may throw if memory runs out. Nothing is lost by that, and after
/// Shutdown::lose_drain, `turn` needs no memory.
class Supervisor {
 public:
  /// All arguments must outlive it.
  Supervisor(sys::Loop& loop, sys::Reaper& reaper, const Options& options, Shutdown& shutdown);
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;

  /// Starts the command. If it cannot start, this logs why, and the Shutdown has finished.
  void start();
  /// Does what is due, or else runs the loop once, waiting no longer than until `limit`.
  void turn(Instant limit);

  /// Reads every process while the loop keeps running, so that a later look delays no signal.
  sys::ProcessTable read_ahead();
  Family family_in(const sys::ProcessTable& table) const;

  /// Takes a step of the drain, and returns the processes that got `signal`, for the caller to log.
  /// Any other signal that the step sends is logged here.
  std::vector<pid_t> take_step(SignalStep step, Signal signal);

 private:
  void on_signal(const sys::Delivery& delivery);
  bool stops_a_server(Signal signal) const;
  void forward(Signal signal);
  void on_child(pid_t pid, sys::WaitStatus status);
  /// Returns whether it has sent a signal.
  bool carry_out(const Action& action);
  void warn(const Action& action) const;

  sys::Loop& loop_;
  const sys::Reaper& reaper_;
  const Options& options_;
  Shutdown& shutdown_;
  Terminal terminal_;
  ProcessReader processes_;
  sys::Reaper::Subscription subscription_;
  sys::Ticket handler_;
};

}  // namespace ebbtide::init
