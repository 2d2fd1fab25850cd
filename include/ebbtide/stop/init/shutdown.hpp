#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "ebbtide/base/sys/reaper.hpp"
#include "ebbtide/stop/init/options.hpp"
#include "ebbtide/stop/init/recipients.hpp"
#include "ebbtide/stop/plan/timing.hpp"

namespace ebbtide::init {

/// One look at our descendants. It is empty if there is no /proc, or no memory to read it.
struct Family {
  bool is_visible = false;
  sys::ProcessTable descendants;
  /// Whether we have a child, even a zombie, besides our own programs such as --count-exec.
  bool has_children = false;
  /// The trees of those children that still run, and for which Shutdown::needs_tree holds.
  std::vector<recognition::Program> programs;
};

/// A signal to send, or else a warning to log.
struct Instruction {
  sys::ProcessInfo process;  ///< A negative PID names the group of a child that has exited.
  Signal signal = no_signal;
  bool to_group = false;     ///< Applies only to the child, and only if it leads a group.
  std::string_view warning;  ///< In it, {0} is the command, {1} the PID and {2} the name.
};

/// Who gets which signal under `run`, and when, as a pure state machine. No process gets the stop
/// signal twice. The drain says when each of its steps has come, and the rest is decided here.
///
/// Events only record facts. The owner calls `advance` at `next_wake`, and carries out the actions.
/// Given an empty Family, nothing allocates, so the same rules go on when memory has run out.
class Shutdown {
 public:
  /// Valid until the next call that returns actions.
  using Instructions = std::span<const Instruction>;

  /// `options` and `timing` must outlive it. `timing` may change until `use` is called.
  Shutdown(const InitOptions& options, const Timing& timing);

  void started(pid_t child) { child_ = child; }
  void failed_to_start(int status);

  /// Returns whether the signal is to be forwarded.
  bool receive(Instant now, const sys::Delivery& delivery);
  /// Makes the signal of a running server a stop request. Other programs will get TERM for it.
  void add_stop_request(Signal signal) { added_requests_.add(signal); }
  /// Replaces StopMethod::for_request.
  void use(const StopMethod& method) { method_ = method; }
  /// Any child of ours has ended; `reaped` follows at the end of each round.
  void ended(pid_t pid, sys::WaitStatus status);
  void reaped(bool children_left);
  /// We may not signal one of the processes that an action named.
  void denied();
  /// The drain can no longer say when its steps have come, so they follow the clock: the stop
  /// signal comes when the sleep is over, and the final signal when the time is up.
  void lose_drain();

  /// Where each server gets its own signals, `signal` only tells which of them is meant.
  Instructions take_step(Instant now, SignalStep step, Signal signal, const Family& family);
  Instructions advance(Instant now, const Family& family);
  /// When to call `advance`. It is Instant::max() while only an event can change anything.
  Instant next_wake() const;
  bool needs_family() const;
  bool needs_tree(const sys::ProcessInfo& child) const;

  /// The child's PID. It changes if the child is a known server that forks into the background.
  pid_t child() const { return child_; }
  bool child_runs() const { return !status_; }
  bool is_stop_request(Signal signal) const;
  Signal request() const { return request_; }
  std::optional<Instant> requested_at() const { return requested_at_; }
  const StopMethod& method() const { return method_; }
  bool has_lost_drain() const { return lost_drain_; }
  /// Returns true once for each INT after the first, which asks that the waits be skipped.
  bool take_hurry();
  /// Whether the child has exited, and its leftovers have exited too or are out of time.
  bool finished() const { return finished_; }
  int exit_status() const;

 private:
  Instant fallback_time() const;
  void defer_until_late();

  void notify(const Family& family, Signal signal);
  void begin_stop(const Family& family);
  void stop_child(const Family& family, Attempt attempt);
  void stop_group(const Family& family, const Recipients& recipients, StopSignals signals);
  void stop_each(Recipients recipients);
  void stop_once(const Recipient& recipient, bool group = false);
  void send_final_signal(const Family& family);
  void send(const sys::ProcessInfo& process, Signal signal, bool group = false);

  void handle_leftovers(const Family& family);
  bool follow_daemon(const Family& family);
  void warn(std::string_view warning, const sys::ProcessInfo& process = {});

  const InitOptions& options_;
  const Timing& timing_;
  Instant now_;
  std::vector<Instruction> actions_;

  sys::SignalSet added_requests_;
  Signal request_ = no_signal;
  std::optional<Instant> requested_at_;
  StopMethod method_;
  int interrupts_ = 0;
  bool lost_drain_ = false;

  pid_t child_ = -1;
  std::optional<int> status_;
  bool children_left_ = true;
  bool has_news_ = false;

  using Identity = std::pair<pid_t, std::uint64_t>;  ///< A PID, and its process's start time.
  /// Those that have had the stop signal, each with the signal that it gets at the deadline.
  std::map<Identity, Signal> signalled_;
  std::map<Identity, Deferred> deferred_;
  std::vector<Recipient> bypassed_;
  std::vector<Recipient> proxies_;  ///< They have had their signal, and the rest wait for them.
  bool was_denied_ = false;
  bool child_signalled_ = false;
  /// Whether a signal to the child's whole group could be a second one for some member.
  bool group_reached_ = false;
  bool is_past_deadline_ = false;  ///< Whether the drain has asked for the deadline's signal.
  bool final_signal_sent_ = false;

  Instant deferral_end_ = Instant::max();
  Instant leftovers_end_ = Instant::max();
  bool overdue_ = false;
  bool finished_ = false;
};

}  // namespace ebbtide::init
