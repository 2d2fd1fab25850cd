#include "ebbtide/stop/engine/engine.hpp"

#include <algorithm>
#include <utility>

#include "ebbtide/stop/engine/settling.hpp"
#include "ebbtide/stop/engine/tuning.hpp"

namespace ebbtide {

using Kind = Action::Kind;

std::vector<Action> Engine::handle(Duration now, const Event& event) {
  const bool starts =
      std::holds_alternative<StopRequested>(event) || std::holds_alternative<Joined>(event);
  if (phase_ == Phase::done || (phase_ == Phase::idle && !starts)) return {};
  // The stop request counts as time 0, so that the drain's start-up belongs to its first phase.
  if (phase_ != Phase::idle) {
    spent_.at(static_cast<std::size_t>(phase_)) += now - std::exchange(now_, now);
  }
  std::visit([this](const auto& happened) { on(happened); }, event);
  follow_the_clock();
  return std::exchange(actions_, {});
}

std::optional<Duration> Engine::next_wake() const {
  const Timing& times = timing();
  switch (phase_) {
    case Phase::announce:
    case Phase::count:
      return times.deadline;
    case Phase::settle: {
      // Where the kernel is watched, settling ends on a report, or at its limit if none comes.
      const auto own_end = rules_.inputs == Inputs::source ? times.sleep : times.max_delay;
      const auto end = std::max(held_until_, own_end);
      return end > now_ ? std::min(end, times.deadline) : times.deadline;
    }
    case Phase::call:
      return call_limit_;
    case Phase::exit:
      if (unsent_deadline_signal_ != no_signal && now_ < deadline_signal_at()) {
        return deadline_signal_at();
      }
      if (!history_.overdue) return times.end();
      if (is_exit_wait_bounded()) return give_up_at();
      return std::nullopt;
    default:
      return std::nullopt;
  }
}

std::optional<Duration> Engine::next_look() const {
  const bool is_waiting = phase_ <= Phase::count || unsent_deadline_signal_ != no_signal;
  if (rules_.inputs == Inputs::source || phase_ == Phase::idle || !is_waiting) return std::nullopt;
  const TrafficReport& traffic = history_.traffic;
  std::optional<Duration> next;
  const auto want = [&](Duration when) {
    if (when > traffic.as_of) next = std::min(when, next.value_or(when));
  };
  want(timing().deadline - tuning::last_look);
  if (phase_ == Phase::settle || phase_ == Phase::count) want(settle_end(timing(), traffic));
  if (phase_ == Phase::count && counts_in_kernel()) {
    want(timing().safe_sleep);
    want(counting_since_);
    // A low count that its listing cannot vouch for is checked again at once.
    const auto& seen = traffic.count;
    const bool is_unconfirmed = seen && seen->awaited <= rules_.threshold && seen->margin > 0;
    if (is_unconfirmed || (seen && !count_)) want(traffic.as_of + 1ns);
  }
  return next;
}

void Engine::on(const StopRequested& event) {
  if (phase_ != Phase::idle) return;
  unsent_stop_signal_ = event.stop_signal;
  owes_stop_call_ = rules_.makes_stop_call;
  held_until_ = event.held_until;
  if (event.first_report) on(Observed{*event.first_report});
  rules_.announces ? enter(Phase::announce) : begin_settling();
}

void Engine::on(Joined /*event*/) {
  // The other drain may have been abandoned since, so the signal at the deadline is ours too.
  if (!history_.signalled_at) unsent_deadline_signal_ = rules_.deadline_signal;
  unsent_stop_signal_ = no_signal;
  owes_stop_call_ = false;
  history_.settled = true;
  history_.signalled_at = history_.signalled_at.value_or(now_);
  if (phase_ != Phase::exit) enter(Phase::exit);
}

void Engine::on(Announced event) {
  if (phase_ != Phase::announce) return;
  history_.call_failed |= event.failed;
  // An announcement may itself be the work that is waited for, as a decommissioning is.
  if (rules_.abandons && event.failed && now_ >= timing().deadline) {
    return abandon(Outcome::deadline);
  }
  begin_settling();
}

void Engine::on(StopCalled event) {
  if (phase_ != Phase::call) return;
  history_.call_failed |= event.failed;
  history_.outcome ? signal_and_await_exit() : begin_counting();
}

void Engine::on(const Observed& event) {
  if (now_ - event.report.completed > tuning::longest_stall) return;
  history_.traffic = event.report;
  if (phase_ <= Phase::count && counts_in_kernel()) take_kernel_count();
}

void Engine::take_kernel_count() {
  const TrafficReport& traffic = history_.traffic;
  if (!traffic.count) return count_.reset();
  if (traffic.as_of < counting_since_) return;
  const ConnectionCount& seen = *traffic.count;
  keep_count(seen.awaited + seen.margin, seen.busy.count, traffic.completed);
  if (phase_ != Phase::count) return;

  const bool serves = !history_.signalled_at;
  // Clients that were waiting, as through a stall, may come back once they have their answers.
  if (serves && traffic.as_of < settle_end(timing(), traffic)) return;
  const bool pod_is_busy = serves && seen.neighbours.count > 0;
  if (has_stayed_low() && !pod_is_busy) return end_waiting(Outcome::drained);

  // A server that has its signal already finishes its requests by itself.
  if (rules_.wait_for == WaitFor::connections || !serves || rules_.abandons) return;
  // A lull is only a moment, which --stable-for does not accept.
  if (rules_.stable_for > 0s) return;
  // Until then even idle connections may count, and that is no sign of clients that never leave.
  if (traffic.as_of < std::max(timing().safe_sleep, tuning::longest_ambiguity)) return;
  // A quiet session that still counts may be running a statement, which no lull is going to end.
  const bool is_quiet = !traffic.goes_on(traffic.arrivals.last_request);
  if (rules_.clients == Clients::sessions && is_quiet) return;
  // A gRPC server usually finishes its calls by itself, and some clients read its goodbye only
  // while they have a call running. In a lull they would lose more than with a plain sleep.
  if (seen.awaits_grpc && !is_quiet && !runs_long_request(now_, seen)) {
    return end_waiting(Outcome::drained);
  }
  if (!lull_) lull_.emplace(traffic.as_of);
  if (!lull_->should_signal_now(now_, seen)) return;
  if (seen.awaited <= rules_.threshold) return end_waiting(Outcome::drained);
  history_.no_lull = true;
  ask(Kind::report_deadline);
  end_waiting(Outcome::deadline);
}

void Engine::keep_count(Count count, Count unfinished, Duration taken) {
  const bool was_low = count_ && count_->count <= rules_.threshold;
  count_ = {count, unfinished, taken, was_low ? count_->low_since : taken};
}

bool Engine::has_stayed_low() const {
  return count_->count <= rules_.threshold &&
         count_->taken - count_->low_since >= rules_.stable_for;
}

void Engine::on(const Counted& event) {
  const bool has_backup = history_.knows_sessions && history_.sessions.has_backup;
  if (phase_ == Phase::count && owes_first_signal() && !has_backup) return signal_and_count();
  if (event.age > rules_.reading_lifetime) return count_.reset();
  history_.kernel_stands_in = false;
  const bool is_low = event.count <= rules_.threshold;
  keep_count(event.count, is_low ? 0 : event.count, now_);
  if (phase_ == Phase::count && has_stayed_low()) end_waiting(Outcome::drained);
}

void Engine::note_sessions(const std::optional<SessionTotals>& sessions) {
  history_.knows_sessions = sessions.has_value();
  if (sessions) history_.sessions = *sessions;
}

void Engine::on(const CountUnknown& event) {
  const bool stood_in = std::exchange(history_.kernel_stands_in, event.kernel_stands_in);
  if (!stood_in || !history_.kernel_stands_in) count_.reset();
  if (phase_ == Phase::count && owes_first_signal()) signal_and_count();
}

void Engine::on(const BackendExited& event) {
  history_.exited_at = now_;
  // After its signal, a database may exit with its last session before it can be asked again.
  if (!history_.signalled_at) note_aborted_transactions();
  if (event.last_report) history_.traffic = *event.last_report;
  finish(history_.outcome.value_or(Outcome::backend_gone));
}

void Engine::on(SignalFailed /*event*/) {
  history_.cut_short = true;
  finish(Outcome::failed);
}

void Engine::on(LeftoverSignalled /*event*/) {
  if (!history_.knows_sessions) doubt_open_connections();
}

void Engine::doubt_open_connections() {
  if (const auto& seen = history_.traffic.count; seen) {
    history_.unfinished = std::max(history_.unfinished, seen->open);
  }
}

void Engine::on(Hurried /*event*/) {
  const bool was_signalled = unsent_stop_signal_ == no_signal;
  history_.cut_short = true;
  if (phase_ != Phase::exit) end_waiting(Outcome::hurried);
  if (!was_signalled || phase_ != Phase::exit) return;
  unsent_deadline_signal_ != no_signal ? send_deadline_signal() : send_final_signal();
}

void Engine::on(Interrupted /*event*/) {
  history_.cut_short = true;
  finish(Outcome::interrupted);
}

void Engine::follow_the_clock() {
  const Duration deadline = timing().deadline;
  if (phase_ == Phase::announce && now_ >= deadline) on(Announced{.failed = now_ > 0s});
  if (phase_ == Phase::settle && (now_ >= deadline || is_settled())) end_settling();
  if (phase_ == Phase::call && now_ >= call_limit_) on(StopCalled{.failed = true});
  if (phase_ == Phase::count && now_ >= deadline) meet_the_deadline();
  if (phase_ == Phase::exit) follow_the_exit();
}

void Engine::follow_the_exit() {
  if (is_deadline_signal_due()) send_deadline_signal();
  if (now_ >= timing().end() && !std::exchange(history_.overdue, true)) {
    ask(Kind::report_overdue);
    send_final_signal();
  }
  if (is_exit_wait_bounded() && now_ >= give_up_at()) {
    finish(history_.count_unknown ? Outcome::unknown : Outcome::gave_up);
  }
}

bool Engine::is_deadline_signal_due() const {
  if (now_ < deadline_signal_at() || unsent_deadline_signal_ == no_signal) return false;
  // A database needs the time that is left to shut down. For any other server this signal only ends
  // idle connections, so it waits for running requests.
  const auto& seen = history_.traffic.count;
  return rules_.clients == Clients::sessions || (seen && seen->busy.count == 0);
}

bool Engine::is_exit_wait_bounded() const {
  return rules_.exit_wait == ExitWait::bounded || history_.has_returned;
}

bool Engine::has_own_traffic_ended() const {
  if (rules_.inputs == Inputs::source) return now_ >= timing().sleep;
  // Silence counts only as far as it has been observed.
  const TrafficReport& traffic = history_.traffic;
  return traffic.as_of >= settle_end(timing(), traffic) || now_ >= timing().max_delay;
}

bool Engine::is_settling() const {
  if (phase_ < Phase::settle || (phase_ == Phase::settle && !has_own_traffic_ended())) return true;
  // The neighbours see a running request for themselves, but not one that looks answered.
  const auto& seen = history_.traffic.count;
  return phase_ <= Phase::count && rules_.wait_for != WaitFor::nothing &&
         rules_.order == Order::count_first && now_ < timing().safe_sleep && seen &&
         seen->awaits_outsider;
}

bool Engine::is_settled() const {
  if (now_ < held_until_ || !has_own_traffic_ended()) return false;
  // A request that another container is serving may yet need this one.
  const TrafficReport& traffic = history_.traffic;
  const auto oldest = traffic.count ? traffic.count->neighbours.oldest : std::nullopt;
  return !oldest || *oldest > settle_end(timing(), traffic);
}

void Engine::meet_the_deadline() {
  const bool is_low = count_ && count_->count <= rules_.threshold;
  history_.count_unknown = !count_ || (is_low && now_ - count_->taken > rules_.reading_lifetime);
  if (!history_.count_unknown && has_stayed_low()) return end_waiting(Outcome::drained);
  history_.unstable = is_low && !history_.count_unknown;
  ask(Kind::report_deadline);
  const auto outcome = history_.count_unknown ? Outcome::unknown : Outcome::deadline;
  rules_.abandons ? abandon(outcome) : end_waiting(outcome);
}

void Engine::abandon(Outcome outcome) {
  history_.unfinished = count_ ? count_->unfinished : 0;
  history_.cut_short = true;
  finish(outcome);
}

Duration Engine::give_up_at() const {
  return timing().end() + (rules_.final_signal != no_signal ? final_signal_grace : 0s);
}

void Engine::begin_settling() {
  timing().max_delay > 0s || held_until_ > 0s ? enter(Phase::settle) : end_settling();
}

void Engine::end_settling() {
  history_.settled = true;
  // Clients may have come since the last reading, so it is kept only if the deadline has come.
  if (now_ < timing().deadline || rules_.wait_for == WaitFor::nothing) count_.reset();
  if (rules_.wait_for == WaitFor::nothing) return end_waiting(Outcome::drained);
  owes_first_signal() && !rules_.spares_backups ? signal_and_count() : begin_counting();
}

bool Engine::owes_first_signal() const {
  return rules_.order == Order::signal_first && !history_.signalled_at &&
         (owes_stop_call_ || unsent_stop_signal_ != no_signal);
}

void Engine::signal_and_count() {
  if (owes_stop_call_) return begin_stop_call();
  send_stop_signal();
  begin_counting();
}

void Engine::begin_counting() {
  counting_since_ = now_;
  enter(Phase::count);
}

void Engine::end_waiting(Outcome outcome) {
  history_.outcome = outcome;
  if (history_.knows_sessions) history_.transactions_left = history_.sessions.in_transaction;
  history_.unfinished = count_ ? count_->unfinished : 0;
  owes_stop_call_ ? begin_stop_call() : signal_and_await_exit();
}

void Engine::begin_stop_call() {
  owes_stop_call_ = false;
  history_.signalled_at = now_;
  // A call that begins at the deadline shares the time that is left with the backend's exit.
  call_limit_ = std::max(timing().deadline, now_ + timing().exit_timeout / 2);
  enter(Phase::call);
}

void Engine::signal_and_await_exit() {
  // With no signal left to send, the database goes on and aborts nothing.
  if (unsent_stop_signal_ != no_signal) note_aborted_transactions();
  send_stop_signal();
  history_.signalled_at = history_.signalled_at.value_or(now_);
  const bool may_exit = !(rules_.exit_needs_calls && history_.call_failed);
  if (rules_.exit_wait != ExitWait::none && may_exit) return enter(Phase::exit);
  if (!rules_.stays_to_watch) return enter(Phase::done);
  history_.has_returned = true;
  enter(Phase::exit);
  ask(Kind::report_return);
}

void Engine::send_stop_signal() {
  if (unsent_stop_signal_ == no_signal) return;
  history_.signalled_at = history_.signalled_at.value_or(now_);
  unsent_deadline_signal_ = rules_.deadline_signal;
  // Some servers take a second signal as an order to exit at once, so the two never go together.
  if (is_deadline_signal_due()) {
    unsent_stop_signal_ = std::exchange(unsent_deadline_signal_, no_signal);
  }
  enter(Phase::signal);
  ask(Kind::send_stop_signal, std::exchange(unsent_stop_signal_, no_signal));
}

void Engine::send_deadline_signal() {
  // A connection that has outlived the stop signal is no idle HTTP one, and may have work in it.
  doubt_open_connections();
  note_aborted_transactions();
  ask(Kind::send_deadline_signal, std::exchange(unsent_deadline_signal_, no_signal));
}

void Engine::note_aborted_transactions() {
  if (history_.knows_sessions) history_.transactions_aborted = history_.sessions.in_transaction;
}

void Engine::send_final_signal() {
  if (rules_.final_signal == no_signal || std::exchange(final_signal_sent_, true)) return;
  ask(Kind::send_final_signal, rules_.final_signal);
}

void Engine::finish(Outcome outcome) {
  history_.outcome = outcome;
  enter(Phase::done);
}

void Engine::enter(Phase phase) {
  phase_ = phase;
  ask(Kind::enter_phase);
}

void Engine::ask(Kind kind, Signal signal) { actions_.push_back({kind, phase_, signal}); }

}  // namespace ebbtide
