#include "ebbtide/core/engine.hpp"

#include <algorithm>
#include <utility>

#include "ebbtide/core/settling.hpp"

namespace ebbtide {
namespace {

using Kind = Action::Kind;

/// A report that took longer than this to reach the engine shows that ebbtide was paused.
constexpr Duration longest_delivery = 250ms;
/// How long before the deadline the last listing begins, so that the signal never waits for one.
constexpr Duration last_look = 100ms;
/// A connection that ends this shortly before the backend exits may have ended because of that.
constexpr Duration with_the_exit = 500ms;

}  // namespace

std::vector<Action> Engine::handle(Duration now, const Event& event) {
  const bool starts =
      std::holds_alternative<StopRequested>(event) || std::holds_alternative<Joined>(event);
  if (phase_ == Phase::done || (phase_ == Phase::idle && !starts)) {
    if (const auto* const observed = std::get_if<Observed>(&event)) on(*observed);
    return {};
  }
  // The stop request counts as time 0, so that the drain's start-up belongs to its first phase.
  if (phase_ != Phase::idle)
    spent_.at(static_cast<std::size_t>(phase_)) += now - std::exchange(now_, now);
  std::visit([this](const auto& happened) { on(happened); }, event);
  follow_the_clock();
  return std::exchange(actions_, {});
}

std::optional<Duration> Engine::next_wake() const {
  const Timing& timing = rules_.timing;
  switch (phase_) {
    case Phase::announce:
    case Phase::count:
      return timing.deadline;
    case Phase::settle:
      return rules_.inputs == Inputs::source ? settle_end(timing, traffic_).when
                                             : timing.latest_settle_end();
    case Phase::exit:
      if (!overdue_) return timing.end();
      if (rules_.exit_wait == ExitWait::bounded) return give_up_at();
      return std::nullopt;
    default:
      return std::nullopt;
  }
}

std::optional<Duration> Engine::next_look() const {
  if (rules_.inputs == Inputs::source || phase_ == Phase::idle || phase_ > Phase::count) {
    return std::nullopt;
  }
  const Timing& timing = rules_.timing;
  std::optional<Duration> next;
  const auto want = [&](Duration when) {
    if (when > traffic_.as_of) next = std::min(when, next.value_or(when));
  };
  want(timing.deadline - last_look);
  if (phase_ == Phase::settle) want(settle_end(timing, traffic_).when);
  if (phase_ == Phase::count && counts_in_kernel()) {
    want(timing.idle_from);
    want(counting_since_);
    // A low count that its listing cannot vouch for is checked again at once.
    const auto& seen = traffic_.count;
    const bool is_unconfirmed = seen && seen->awaited <= rules_.threshold && seen->margin > 0;
    if (is_unconfirmed || (seen && !count_)) want(traffic_.as_of + 1ns);
  }
  return next;
}

Outcome Engine::outcome() const {
  if (outcome_ == Outcome::drained && traffic_.requests_cut > 0) {
    return exited_at_ ? Outcome::backend_gone : Outcome::deadline;
  }
  return outcome_.value_or(Outcome::backend_gone);
}

Verdict Engine::verdict() const {
  Verdict verdict = verdict_;
  if (exited_at_) {
    const bool took_clients = traffic_.last_doubtful_end > *exited_at_ - with_the_exit;
    const bool left_data = counts_in_kernel() && traffic_.count && traffic_.count->awaited > 0;
    if (took_clients || left_data) verdict.add(Doubt::connections_left);
  }
  verdict.requests_cut = traffic_.requests_cut;
  if (verdict.is_lost()) verdict.add(Doubt::requests_cut);
  return verdict;
}

void Engine::on(const StopRequested& event) {
  if (phase_ != Phase::idle) return;
  unsent_stop_signal_ = event.stop_signal;
  rules_.announces ? enter(Phase::announce) : begin_settling();
}

void Engine::on(Joined /*event*/) {
  unsent_stop_signal_ = no_signal;
  if (phase_ != Phase::exit) enter(Phase::exit);
}

void Engine::on(Announced /*event*/) {
  if (phase_ == Phase::announce) begin_settling();
}

void Engine::on(const Observed& event) {
  if (phase_ != Phase::done && now_ - event.report.completed > longest_delivery) return;
  traffic_ = event.report;
  if (phase_ <= Phase::settle && traffic_.visibility == Visibility::no_socket) {
    rules_.timing = rules_.socketless_timing.value_or(rules_.timing);
  }
  if (phase_ <= Phase::count && counts_in_kernel()) take_kernel_count();
}

void Engine::take_kernel_count() {
  if (!traffic_.count) return count_.reset();
  if (traffic_.as_of < counting_since_) return;
  const ConnectionCount& seen = *traffic_.count;
  count_ = {seen.awaited + seen.margin, traffic_.completed};
  if (phase_ != Phase::count) return;

  const bool doubt_is_over = traffic_.as_of >= rules_.timing.idle_from;
  if (count_->count <= rules_.threshold && (doubt_is_over || !seen.hides_some)) {
    if (seen.hides_some) verdict_.add(Doubt::traffic_unseen);
    if (seen.unfinished > 0) verdict_.add(Doubt::connections_left);
    return end_waiting(Outcome::drained);
  }
  // A server that has its signal already finishes its requests by itself.
  if (rules_.wait_for == WaitFor::connections || !doubt_is_over || has_signalled_) return;
  if (!lull_) lull_.emplace(std::max(rules_.timing.idle_from, counting_since_));
  if (!lull_->settles_for(now_, seen)) return;
  report(Doubt::no_lull);
  ask(Kind::report_deadline);
  end_waiting(Outcome::deadline);
}

void Engine::on(Counted event) {
  if (event.age > rules_.reading_lifetime) return count_.reset();
  kernel_stands_in_ = false;
  if (rules_.inputs == Inputs::source && count_ && event.count > count_->count) {
    traffic_.last_arrival = traffic_.last_connection = now_;
  }
  count_ = {event.count, now_};
  if (phase_ == Phase::count && event.count <= rules_.threshold) end_waiting(Outcome::drained);
}

void Engine::on(const CountUnknown& event) {
  const bool stood_in = std::exchange(kernel_stands_in_, event.kernel_stands_in);
  if (!stood_in || !kernel_stands_in_) count_.reset();
}

void Engine::on(BackendExited /*event*/) {
  exited_at_ = now_;
  const bool had_clients = traffic_.last_arrival > 0s;
  if (phase_ < Phase::count && had_clients) verdict_.add(Doubt::cut_short);
  finish(outcome_.value_or(Outcome::backend_gone));
}

void Engine::on(SignalFailed /*event*/) {
  verdict_.add(Doubt::cut_short);
  finish(Outcome::failed);
}

void Engine::on(Hurried /*event*/) {
  const bool signalled = unsent_stop_signal_ == no_signal;
  verdict_.add(Doubt::cut_short);
  if (phase_ != Phase::exit) end_waiting(Outcome::hurried);
  if (signalled && phase_ == Phase::exit) send_final_signal();
}

void Engine::on(Interrupted /*event*/) {
  verdict_.add(Doubt::cut_short);
  finish(Outcome::interrupted);
}

void Engine::follow_the_clock() {
  const Timing& timing = rules_.timing;
  if (phase_ == Phase::announce && now_ >= timing.deadline) begin_settling();
  if (phase_ == Phase::settle) end_settling_if_due();
  if (phase_ == Phase::count && now_ >= timing.deadline) meet_the_deadline();
  if (phase_ != Phase::exit || now_ < timing.end()) return;
  if (!std::exchange(overdue_, true)) {
    verdict_.add(Doubt::backend_overdue);
    ask(Kind::report_overdue);
    send_final_signal();
  }
  if (rules_.exit_wait == ExitWait::bounded && now_ >= give_up_at()) {
    finish(outcome_ == Outcome::unknown ? Outcome::unknown : Outcome::gave_up);
  }
}

void Engine::end_settling_if_due() {
  const Timing& timing = rules_.timing;
  const auto end = settle_end(timing, traffic_);
  // Silence counts only as far as it has been observed.
  const auto watched_until = rules_.inputs == Inputs::source ? now_ : traffic_.as_of;
  if (watched_until < end.when && now_ < timing.latest_settle_end()) return;
  if (end.doubt) {
    report(*end.doubt);
  } else if (timing.settle > 0s && watched_until + rules_.reading_lifetime < end.when) {
    report(Doubt::traffic_unseen);
  }
  begin_counting();
}

void Engine::meet_the_deadline() {
  const bool is_low = count_ && count_->count <= rules_.threshold;
  if (is_low && now_ - count_->taken <= rules_.reading_lifetime) {
    return end_waiting(Outcome::drained);
  }
  const bool is_known = count_ && !is_low;
  verdict_.add(is_known ? Doubt::connections_left : Doubt::count_unknown);
  ask(Kind::report_deadline);
  end_waiting(is_known ? Outcome::deadline : Outcome::unknown);
}

Duration Engine::give_up_at() const {
  return rules_.timing.end() + (rules_.final_signal != no_signal ? final_signal_grace : 0s);
}

void Engine::begin_settling() {
  rules_.timing.latest_settle_end() > 0s ? enter(Phase::settle) : begin_counting();
}

void Engine::begin_counting() {
  if (rules_.wait_for == WaitFor::nothing) return end_waiting(Outcome::drained);
  if (rules_.order == Order::signal_first) send_stop_signal();
  // Clients may have come since the last reading, so it is kept only if the deadline has come.
  if (now_ < rules_.timing.deadline) count_.reset();
  counting_since_ = now_;
  enter(Phase::count);
}

void Engine::end_waiting(Outcome outcome) {
  outcome_ = outcome;
  send_stop_signal();
  enter(rules_.exit_wait == ExitWait::none ? Phase::done : Phase::exit);
}

void Engine::send_stop_signal() {
  if (unsent_stop_signal_ == no_signal) return;
  has_signalled_ = true;
  enter(Phase::signal);
  ask(Kind::send_stop_signal, std::exchange(unsent_stop_signal_, no_signal));
}

void Engine::send_final_signal() {
  if (rules_.final_signal == no_signal || std::exchange(final_signal_sent_, true)) return;
  ask(Kind::send_final_signal, rules_.final_signal);
}

void Engine::finish(Outcome outcome) {
  outcome_ = outcome;
  enter(Phase::done);
}

void Engine::enter(Phase phase) {
  phase_ = phase;
  ask(Kind::enter_phase);
}

void Engine::ask(Kind kind, Signal signal) { actions_.push_back({kind, phase_, signal}); }

void Engine::report(Doubt doubt) {
  verdict_.add(doubt);
  actions_.push_back({.kind = Kind::report_doubt, .phase = phase_, .doubt = doubt});
}

}  // namespace ebbtide
