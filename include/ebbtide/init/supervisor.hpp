#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "ebbtide/core/timing.hpp"
#include "ebbtide/init/descendants.hpp"
#include "ebbtide/init/options.hpp"
#include "ebbtide/init/signal_router.hpp"
#include "ebbtide/init/terminal.hpp"
#include "ebbtide/sys/reaper.hpp"

namespace ebbtide::init {

/// An init for one child. It reaps orphans, forwards signals, and hands stop requests to its owner.
///
/// It records the child's status and a stop request before it does anything that can throw. So
/// after an exception nothing is lost, and the owner can call `supervise_without_loop`.
class Supervisor {
 public:
  struct Callbacks {
    /// Asked about a signal that the options do not make a stop request. It may look at `snapshot`.
    std::function<bool(Signal)> is_stop_request;
    /// Called at the first stop request.
    std::function<void()> stop_requested;
    /// Whether `choose_method` looks at `snapshot`. It is then called in a later turn of the loop,
    /// once the processes have been read.
    bool method_needs_snapshot = false;
    /// Called next, with that request and the stop signal that follows from it.
    std::function<StopMethod(Signal request, Signal stop_signal)> choose_method;
    /// Called last. The owner drains, and then calls `send_stop_signal`.
    std::function<void()> begin_drain;
    /// Called for each INT after the first.
    std::function<void()> hurry;
    /// Reports a signal that the supervisor has sent of its own accord, such as one to a leftover.
    /// A negative PID means a process group.
    std::function<void(const Recipient&)> sent;
  };

  /// `options` and `timing` must outlive it. `choose_method` may change `timing`.
  Supervisor(sys::Loop& loop, sys::Reaper& reaper, const Options& options, const Timing& timing,
             Callbacks callbacks);
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;

  /// Starts the command. If it cannot start, this logs why, and the supervisor has finished.
  void start();
  /// The child's PID. It changes if the child is a known server that forks into the background.
  pid_t child() const { return child_; }
  std::vector<recognition::Program> snapshot() const { return descendants_.snapshot(); }

  /// These return the signals that they sent, for the caller to log.
  Descendants::Sent send_notify_signal(Signal signal) const;
  Descendants::Sent send_stop_signal();
  Descendants::Sent send_final_signal();

  /// When the first stop request came.
  std::optional<Instant> requested_at() const { return requested_at_; }
  /// Whether the child has exited, and its leftovers have exited too or are out of time.
  bool finished() const { return finished_; }
  int exit_status() const;

  /// Supervises to the end without the event loop and without allocating. Nothing is observed, so
  /// a stop request is held as long as in any doubt. `report` gets a line about each stop signal.
  void supervise_without_loop(const std::function<void(std::string_view)>& report) noexcept;

 private:
  void on_signal(const sys::Delivery& delivery);
  SignalRouter::Route route(const sys::Delivery& delivery);
  void begin_stop(Signal request);
  void forward(Signal signal);
  void on_child(pid_t pid, sys::WaitStatus status);
  void on_reaped(bool children_left);
  bool follow_daemon();
  void begin_leftovers();
  void signal_remaining(Attempt attempt);
  void limit_deferral();
  void give_up_on_leftovers();
  void report(const Descendants::Sent& sent) const;

  sys::Loop& loop_;
  const Options& options_;
  const Timing& timing_;
  Callbacks callbacks_;
  Terminal terminal_;
  SignalRouter router_;
  ProcessReader processes_;
  Descendants descendants_;
  sys::Reaper::Subscription subscription_;
  sys::Ticket handler_;
  sys::Ticket leftover_timer_;
  sys::Ticket deferral_timer_;

  pid_t child_ = -1;
  std::optional<int> status_;
  std::optional<Instant> requested_at_;
  StopMethod method_;
  bool final_signal_sent_ = false;
  bool has_leftovers_ = false;
  bool finished_ = false;
};

}  // namespace ebbtide::init
