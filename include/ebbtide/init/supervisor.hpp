#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "ebbtide/core/timing.hpp"
#include "ebbtide/init/descendants.hpp"
#include "ebbtide/init/options.hpp"
#include "ebbtide/init/terminal.hpp"
#include "ebbtide/sys/reaper.hpp"

namespace ebbtide::init {

/// An init for one child: it reaps, forwards, and hands stop requests to its owner.
///
/// What it must not lose, the child's status and a stop request, it notes before anything that can
/// throw. So after an exception the owner can call `carry_on_alone`.
class Supervisor {
 public:
  /// `timing` is that of a drain, should there be one.
  Supervisor(sys::Loop& loop, sys::Reaper& reaper, const Options& options, const Timing& timing);
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;

  /// If the command cannot start, this says why, and the supervisor has finished.
  void start();
  pid_t child() const { return child_; }

  /// The first stop request, with the signal that the child is to get.
  std::function<void(Signal)> on_stop_request;
  /// A second INT.
  std::function<void()> on_hurry;

  /// These return who got the signal.
  std::vector<pid_t> send_stop_signal();
  std::vector<pid_t> send_final_signal();

  /// Whether the child has exited, and its leftovers have too or are out of time.
  bool finished() const { return finished_; }
  int exit_status() const;

  /// Supervises to the end with neither the loop nor new memory. A stop request is held for
  /// --delay, and nothing is counted.
  void carry_on_alone() noexcept;

 private:
  void on_signal(const sys::Delivery& delivery);
  /// Returns whether the signal is dealt with, as a stop request or a repeat of one.
  bool absorb(const sys::Delivery& delivery);
  void forward(Signal signal);
  void on_child(pid_t pid, sys::WaitStatus status);
  void on_round(bool children_left);
  void time_leftovers();
  void give_up_on_leftovers();
  Signal leftover_signal() const { return requested_at_ ? stop_signal_ : SIGTERM; }

  sys::Loop& loop_;
  const Options& options_;
  const Timing& timing_;
  Terminal terminal_;
  Descendants descendants_;
  sys::Ticket handler_;
  sys::Ticket leftover_timer_;
  sys::Ticket spare_timer_;

  pid_t child_ = -1;
  std::optional<int> status_;
  std::optional<Instant> requested_at_;
  Signal stop_signal_ = no_signal;
  int interrupts_ = 0;
  bool final_signal_sent_ = false;
  bool timing_leftovers_ = false;
  bool finished_ = false;
};

}  // namespace ebbtide::init
