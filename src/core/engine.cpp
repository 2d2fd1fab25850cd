#include "ebbtide/core/engine.hpp"

#include <algorithm>
#include <utility>

namespace ebbtide {

using Kind = Action::Kind;

std::vector<Action> Engine::handle(Duration now, const Event& event) {
  const bool starts =
      std::holds_alternative<StopRequested>(event) || std::holds_alternative<Joined>(event);
  if (phase_ == Phase::done || (phase_ == Phase::idle && !starts)) return {};
  // The first event is time 0, however long it took to get here.
  if (phase_ != Phase::idle)
    spent_.at(static_cast<std::size_t>(phase_)) += now - std::exchange(now_, now);
  std::visit([this](const auto& happened) { on(happened); }, event);
  follow_the_clock();
  return std::exchange(actions_, {});
}

std::optional<Duration> Engine::next_wake() const {
  switch (phase_) {
    case Phase::announce:
    case Phase::count:
      return rules_.timing.deadline;
    case Phase::settle:
      return settle_end();
    case Phase::exit:
      if (!overdue_) return rules_.timing.end();
      if (rules_.exit_wait == ExitWait::bounded) return give_up_at();
      return std::nullopt;
    default:
      return std::nullopt;
  }
}

bool Engine::could_settle(Duration now) const {
  return (phase_ == Phase::announce || phase_ == Phase::settle) && now >= settle_end();
}

void Engine::note_arrival(Duration when) { last_arrival_ = std::max(last_arrival_, when); }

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

void Engine::on(Counted event) {
  count_ = event.count;
  if (phase_ == Phase::count && event.count <= rules_.threshold) end_waiting(Outcome::drained);
}

void Engine::on(const CountUnknown& /*event*/) { count_.reset(); }

void Engine::on(BackendExited /*event*/) { finish(outcome()); }

void Engine::on(SignalFailed /*event*/) { finish(Outcome::failed); }

void Engine::on(Hurried /*event*/) {
  const bool signalled = unsent_stop_signal_ == no_signal;
  if (phase_ != Phase::exit) end_waiting(Outcome::hurried);
  if (signalled && phase_ == Phase::exit) send_final_signal();
}

void Engine::on(Interrupted /*event*/) { finish(Outcome::interrupted); }

void Engine::follow_the_clock() {
  const Timing& timing = rules_.timing;
  if (phase_ == Phase::announce && now_ >= timing.deadline) begin_settling();
  if (phase_ == Phase::settle && now_ >= settle_end()) {
    if (last_arrival_ > 0s && quiet_at() > now_) ask(Kind::report_still_arriving);
    begin_counting();
  }
  if (phase_ == Phase::count && now_ >= timing.deadline) {
    if (count_ && *count_ <= rules_.threshold) {
      end_waiting(Outcome::drained);
    } else {
      ask(Kind::report_deadline);
      end_waiting(count_ ? Outcome::deadline : Outcome::unknown);
    }
  }
  if (phase_ != Phase::exit || now_ < timing.end()) return;
  if (!std::exchange(overdue_, true)) {
    ask(Kind::report_overdue);
    send_final_signal();
  }
  if (rules_.exit_wait == ExitWait::bounded && now_ >= give_up_at()) {
    finish(outcome_ == Outcome::unknown ? Outcome::unknown : Outcome::gave_up);
  }
}

Duration Engine::quiet_at() const {
  return rules_.timing.settle > 0s ? last_arrival_ + rules_.timing.settle : 0s;
}

Duration Engine::settle_end() const {
  const Timing& timing = rules_.timing;
  return std::min(std::max(timing.delay, std::min(quiet_at(), timing.max_delay)), timing.deadline);
}

Duration Engine::give_up_at() const {
  return rules_.timing.end() + (rules_.final_signal != no_signal ? final_signal_grace : 0s);
}

void Engine::begin_settling() { settle_end() > 0s ? enter(Phase::settle) : begin_counting(); }

void Engine::begin_counting() {
  if (rules_.order == Order::signal_first) send_stop_signal();
  // Clients may have come since the last reading. It stands only if there is no time for another.
  if (now_ < rules_.timing.deadline) count_.reset();
  enter(Phase::count);
}

void Engine::end_waiting(Outcome outcome) {
  outcome_ = outcome;
  send_stop_signal();
  enter(rules_.exit_wait == ExitWait::none ? Phase::done : Phase::exit);
}

void Engine::send_stop_signal() {
  if (unsent_stop_signal_ == no_signal) return;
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

}  // namespace ebbtide
