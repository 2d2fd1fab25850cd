#pragma once

#include <array>
#include <optional>
#include <vector>

#include "ebbtide/stop/engine/events.hpp"
#include "ebbtide/stop/engine/lull.hpp"
#include "ebbtide/stop/plan/plan.hpp"

namespace ebbtide {

/// How long a drain waits for the backend to exit.
enum class ExitWait { none, bounded, endless };

/// How long a final signal gets to take effect, where the wait is bounded.
inline constexpr Duration final_signal_grace = 1s;

/// Where the engine's knowledge of the clients comes from.
enum class Inputs {
  source,             ///< Counted and CountUnknown alone, so no arrival is seen.
  kernel,             ///< Observed alone.
  kernel_and_source,  ///< Observed for the arrivals, and the source for the count.
};

/// All that the engine needs to know of the plan.
struct Rules {
  Timing timing;
  Order order = Order::count_first;
  Count threshold = 0;
  Signal final_signal = no_signal;
  bool announces = false;
  ExitWait exit_wait = ExitWait::endless;
  Inputs inputs = Inputs::source;
  WaitFor wait_for = WaitFor::connections;
  /// A low count that is older than this is not believed, as after ebbtide has been paused.
  Duration reading_lifetime = 1500ms;
  Signal deadline_signal = no_signal;
  Duration deadline_signal_delay{};  ///< How long after the deadline it is due.
  bool observes = false;             ///< See Injection.
  Clients clients = Clients::unknown;
  bool is_worker = false;
  bool makes_stop_call = false;
  bool abandons = false;  ///< See OnDeadline.
  /// Whether only the calls make the backend exit, so that there is nothing to wait for if one
  /// fails.
  bool exit_needs_calls = false;
  /// Whether a drain that does not wait for the exit still watches it, after its hook has returned.
  bool stays_to_watch = false;
  Duration stable_for{};  ///< See Plan.
  /// Whether a session can begin a transaction unseen, between the last look at it and its end.
  bool ending_may_abort = false;
  /// Whether a signal that comes first still waits for the source to say that no backup is running.
  bool spares_backups = false;
  /// Whether a database gets a signal or a call before the count, which may abort its transactions.
  bool first_signal_may_abort = false;
};

/// What has happened in a stop so far. The engine records it, and `judge` says what it means.
struct History {
  TrafficReport traffic;           ///< The latest report.
  std::optional<Outcome> outcome;  ///< What ended the wait.
  /// When the stop call or the stop signal was made, or the signal was left to the platform.
  std::optional<Duration> signalled_at;
  std::optional<Duration> exited_at;
  /// The work that was still running when the wait ended, or that a later signal interrupted.
  Count unfinished = 0;
  SessionTotals sessions;       ///< What a database last said.
  bool knows_sessions = false;  ///< Whether it answered when it was last asked.
  Count transactions_left = 0;  ///< Those that were open when the wait ended.
  Count transactions_aborted = 0;
  bool call_failed = false;
  bool has_returned = false;  ///< The hook has returned, and only the watching goes on.
  bool settled = false;
  bool cut_short = false;         ///< A person or a failure ended the wait.
  bool kernel_stands_in = false;  ///< For a source that failed when it was last asked.
  bool count_unknown = false;
  bool no_lull = false;
  bool unstable = false;  ///< At the deadline the count was low, but not yet for --stable-for.
  bool overdue = false;

  bool counts_in_kernel(const Rules& rules) const {
    return rules.inputs == Inputs::kernel || kernel_stands_in;
  }
};

/// One stop, as a pure state machine that only sequences. Times count from the stop request, and
/// no event has any effect before that request or after the end.
///
/// Its owner passes on every event, sends a Tick at `next_wake`, and sees to it that a listing of
/// the kernel's sockets begins at `next_look`.
class Engine {
 public:
  explicit Engine(const Rules& rules) : rules_(rules) {}

  /// Takes an event, and returns what to do about it, in order.
  std::vector<Action> handle(Duration now, const Event& event);

  /// Takes what a database last said, or that this is unknown. It leads to no action by itself.
  void note_sessions(const std::optional<SessionTotals>& sessions);
  /// Takes the failure of a call while others are still under way.
  void note_failed_call() { history_.call_failed = true; }
  /// When to send a Tick, if nothing else happens first.
  std::optional<Duration> next_wake() const;
  /// When a decision will be waiting for a fresh listing. The time may have passed already.
  std::optional<Duration> next_look() const;

  const Rules& rules() const { return rules_; }
  const Timing& timing() const { return rules_.timing; }
  const History& history() const { return history_; }
  Phase phase() const { return phase_; }
  /// Whether the backend still serves for its own clients' sake, and not only for a neighbour's.
  bool is_settling() const;
  /// When the stop call that is under way must be over.
  Duration call_limit() const { return call_limit_; }
  bool seeks_lull() const { return phase_ == Phase::count && lull_.has_value(); }
  bool counts_in_kernel() const { return history_.counts_in_kernel(rules_); }
  Duration time_in(Phase phase) const { return spent_.at(static_cast<std::size_t>(phase)); }

 private:
  struct TimedCount {
    Count count;
    Count unfinished;
    Duration taken;
    Duration low_since;  ///< For a low count, when the unbroken run of such counts began.
  };

  void on(const StopRequested& event);
  void on(Joined);
  void on(Announced event);
  void on(StopCalled event);
  void on(const Observed& event);
  void on(const Counted& event);
  void on(const CountUnknown& event);
  void on(HeldUntil event) { held_until_ = event.when; }
  void on(const BackendExited& event);
  void on(SignalFailed);
  void on(LeftoverSignalled);
  void on(Extended event) { rules_.timing.deadline += event.by; }
  void on(Hurried);
  void on(Interrupted);
  void on(Tick) {}

  void take_kernel_count();
  void keep_count(Count count, Count unfinished, Duration taken);
  bool has_stayed_low() const;
  void follow_the_clock();
  bool has_own_traffic_ended() const;
  bool is_settled() const;
  void follow_the_exit();
  Duration deadline_signal_at() const { return timing().deadline + rules_.deadline_signal_delay; }
  bool is_deadline_signal_due() const;
  bool is_exit_wait_bounded() const;
  void meet_the_deadline();
  void abandon(Outcome outcome);
  Duration give_up_at() const;
  void begin_settling();
  void end_settling();
  bool owes_first_signal() const;
  void signal_and_count();
  void begin_counting();
  void end_waiting(Outcome outcome);
  void begin_stop_call();
  void signal_and_await_exit();
  void send_stop_signal();
  void send_deadline_signal();
  void note_aborted_transactions();
  void doubt_open_connections();
  void send_final_signal();
  void finish(Outcome outcome);
  void enter(Phase phase);
  void ask(Action::Kind kind, Signal signal = no_signal);

  Rules rules_;
  History history_;
  Phase phase_ = Phase::idle;
  Duration now_{};
  std::array<Duration, static_cast<std::size_t>(Phase::done) + 1> spent_{};
  std::vector<Action> actions_;

  Duration held_until_{};
  std::optional<TimedCount> count_;
  Duration counting_since_{};
  std::optional<LullSearch> lull_;

  bool owes_stop_call_ = false;
  Duration call_limit_{};
  Signal unsent_stop_signal_ = no_signal;
  Signal unsent_deadline_signal_ = no_signal;
  bool final_signal_sent_ = false;
};

}  // namespace ebbtide
