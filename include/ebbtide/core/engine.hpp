#pragma once

#include <array>
#include <optional>
#include <vector>

#include "ebbtide/core/events.hpp"
#include "ebbtide/core/plan.hpp"

namespace ebbtide {

/// How long a drain waits for the backend to exit.
enum class ExitWait { none, bounded, endless };

/// What a final signal gets to take effect, where the wait is bounded.
inline constexpr Duration final_signal_grace = 1s;

struct Rules {
  Timing timing;
  Order order = Order::count_first;
  Count threshold = 0;
  Signal final_signal = no_signal;
  bool announces = false;
  ExitWait exit_wait = ExitWait::endless;
};

/// One stop, as a pure state machine. Times count from the stop request.
class Engine {
 public:
  explicit Engine(const Rules& rules) : rules_(rules) {}

  /// Takes an event, and returns what to do about it, in order.
  std::vector<Action> handle(Duration now, const Event& event);

  /// When to send a Tick, if nothing else happens first.
  std::optional<Duration> next_wake() const;

  /// Whether an event at `now` could end the settle phase. The caller must then note the latest
  /// arrival first. Until then, arrivals need not be reported.
  bool could_settle(Duration now) const;
  void note_arrival(Duration when);

  const Rules& rules() const { return rules_; }
  Phase phase() const { return phase_; }
  /// How the stop has ended, or would if the backend exited now.
  Outcome outcome() const { return outcome_.value_or(Outcome::backend_gone); }
  Duration time_in(Phase phase) const { return spent_.at(static_cast<std::size_t>(phase)); }

 private:
  void on(const StopRequested& event);
  void on(Joined);
  void on(Announced);
  void on(Counted event);
  void on(const CountUnknown&);
  void on(BackendExited);
  void on(SignalFailed);
  void on(Hurried);
  void on(Interrupted);
  void on(Tick) {}

  void follow_the_clock();
  Duration quiet_at() const;
  Duration settle_end() const;
  Duration give_up_at() const;
  void begin_settling();
  void begin_counting();
  void end_waiting(Outcome outcome);
  void send_stop_signal();
  void send_final_signal();
  void finish(Outcome outcome);
  void enter(Phase phase);
  void ask(Action::Kind kind, Signal signal = no_signal);

  Rules rules_;
  Phase phase_ = Phase::idle;
  Duration now_{};
  Duration last_arrival_{};
  std::optional<Count> count_;
  Signal unsent_stop_signal_ = no_signal;
  bool final_signal_sent_ = false;
  bool overdue_ = false;
  std::optional<Outcome> outcome_;
  std::array<Duration, static_cast<std::size_t>(Phase::done) + 1> spent_{};
  std::vector<Action> actions_;
};

}  // namespace ebbtide
