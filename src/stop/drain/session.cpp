#include "ebbtide/stop/drain/session.hpp"

#include <utility>

#include "ebbtide/stop/drain/decisions.hpp"

namespace ebbtide::drain {

using Kind = Action::Kind;

Session::Session(const Context& context, Backend& backend, Instant requested_at)
    : context_(context),
      backend_(backend),
      traits_(backend.traits()),
      start_(requested_at),
      engine_(make_rules(context.plan, traits_)),
      monitor_(make_monitor()),
      has_local_page_(context.surroundings.is_page_local()),
      announcer_(context),
      reporter_(context, engine_, monitor_.get(), start_, traits_.stop_signal,
                traits_.standalone && !engine_.rules().observes) {
  if (context.plan.source != SourceKind::kernel) {
    poller_.emplace(context, traits_.scope,
                    [this](const Reading& reading, Duration age) { on_reading(reading, age); });
  }
  StopRequested request{traits_.stop_signal};
  if (const auto& injection = context.plan.injection; injection && !injection->observes) {
    order_.emplace(context.surroundings.open_pod_flags(), *injection);
    request.held_until = look_at_neighbours();
  }
  if (monitor_ && monitor_->has_report()) request.first_report = monitor_->tracker().report();
  reporter_.plan();
  if (request.first_report) reporter_.kernel_observed();
  feed(is_signalled_by_another() ? Event{Joined{}} : request);
}

std::unique_ptr<traffic::Monitor> Session::make_monitor() {
  if (engine_.rules().inputs == Inputs::source) return nullptr;
  return std::make_unique<traffic::Monitor>(
      context_.loop, context_.plan, context_.surroundings.make_sampler(traits_.scope, start_),
      start_, [this] { on_report(); });
}

void Session::feed(const Event& event) {
  if (finished()) return;
  if (poller_) engine_.note_sessions(poller_->sessions());
  const bool has_exited = std::holds_alternative<BackendExited>(event);
  if (has_exited) announcer_.abandon();
  if (has_exited && stop_calls_) stop_calls_->abandon();
  // The backend may go before the calls are over, and a failure must be in the verdict by then.
  if (announcer_.has_failed() || (stop_calls_ && stop_calls_->has_failed())) {
    engine_.note_failed_call();
  }
  if (monitor_ && has_exited) {
    monitor_->conclude();
    return handle(BackendExited{monitor_->tracker().report()});
  }
  handle(event);
  while (consequence_) handle(*std::exchange(consequence_, std::nullopt));
  alarm_ = {};
  if (may_die_with_backend() && !finished()) reporter_.write_last_look();
  if (const auto wake = engine_.next_wake()) {
    alarm_ = context_.loop.at(start_ + *wake, [this] { feed(Tick{}); });
  }
  if (monitor_ && !finished()) {
    monitor_->set_schedule(make_schedule(context_.plan, engine_, monitor_->tracker().report(),
                                         may_die_with_backend()));
  }
}

void Session::on_report() {
  if (is_signalled_by_another()) return feed(Joined{});
  reporter_.kernel_observed();
  feed(Observed{monitor_->tracker().report()});
}

void Session::on_reading(const Reading& reading, Duration age) {
  if (is_signalled_by_another()) return feed(Joined{});
  source_has_answered_ |= static_cast<bool>(reading);
  const SourceFailure failure{.kind = reading ? ErrorKind::other : reading.failure().kind,
                              .is_local_page = has_local_page_,
                              .has_answered = source_has_answered_,
                              .is_signalled = engine_.history().signalled_at.has_value()};
  const bool stands_in =
      !reading && monitor_ && kernel_stands_in(context_.plan, failure, monitor_->sockets());
  reporter_.source_answered(reading, stands_in, poller_->present_value());
  feed(reading ? Event{Counted{*reading, age}} : CountUnknown{reading.error(), stands_in});
}

/// Returns until when the pod's other containers need this one, and sees to the next look.
Duration Session::look_at_neighbours() {
  next_look_at_neighbours_ = context_.loop.after(StopOrder::period, [this] {
    if (engine_.phase() <= Phase::count) feed(HeldUntil{look_at_neighbours()});
  });
  return order_->look(elapsed(), engine_.is_settling());
}

bool Session::is_signalled_by_another() const {
  return !has_signalled_ && !joined_ && backend_.is_signalled();
}

void Session::handle(const Event& event) {
  if (std::holds_alternative<Joined>(event) && !std::exchange(joined_, true)) reporter_.joined();
  for (const auto& action : engine_.handle(elapsed(), event)) {
    reporter_.action(action);
    if (action.kind == Kind::enter_phase) enter(action.phase);
    if (action.signal != no_signal) send(action);
  }
}

void Session::enter(Phase phase) {
  if (phase != Phase::announce) announcer_.abandon();
  if (phase != Phase::call) {
    next_claim_ = {};
    if (stop_calls_) stop_calls_->abandon();
    backend_.release_stop_call();
  }
  if (phase > Phase::settle && order_) order_->look(elapsed(), engine_.is_settling());
  if (poller_) follow_with_source(phase);

  if (phase == Phase::announce) announce();
  if (phase == Phase::call) make_stop_call();
  if (phase >= Phase::exit) note_signal();
  if (phase == Phase::done) finish();
}

void Session::follow_with_source(Phase phase) {
  const SourceKind source = context_.plan.source;
  // A program's own connections could not be told from arrivals, and asking a database ends its
  // sessions. So only a page is asked while the backend settles, to show early whether it works.
  const bool runs_a_client = source == SourceKind::program || source == SourceKind::mysql;
  const bool must_wait = ends_sessions(source) || (runs_a_client && monitor_);
  const bool is_first = phase == (engine_.rules().announces ? Phase::announce : Phase::settle);
  // PostgreSQL waits for every session, also one that has come since the count was 0. It can be
  // asked without a connection, and so until it exits.
  const bool asks_to_the_end = source == SourceKind::postgres;
  if (phase >= Phase::call) poller_->stay_disconnected();
  if (phase == Phase::count || (is_first && !must_wait) ||
      (phase == Phase::exit && asks_to_the_end)) {
    if (runs_a_client && monitor_) monitor_->stop_hearing();
    poller_->poll();
  } else if (phase == Phase::call || phase >= Phase::exit) {
    poller_->stop();
  }
}

void Session::announce() {
  announcer_.announce(start_ + engine_.timing().deadline,
                      [this] { feed(Announced{announcer_.has_failed()}); });
  if (context_.plan.notify_signal == no_signal) return;
  const auto sent = backend_.send(SignalStep::notify, context_.plan.notify_signal);
  if (!sent) return announcer_.note_failure("--notify-signal", sent.failure());
  for (const pid_t pid : sent->pids) reporter_.notified(pid);
}

void Session::make_stop_call() {
  if (monitor_) monitor_->note_signal();
  const auto turn = backend_.claim_stop_call();
  if (turn == Turn::busy) {
    next_claim_ = context_.loop.after(50ms, [this] { make_stop_call(); });
  } else if (turn == Turn::taken) {
    context_.log.info("joined",
                      "another drain has made the stop call; --resend would make it again");
    next_claim_ = context_.loop.after(0s, [this] { feed(StopCalled{}); });
  } else {
    stop_calls_.emplace(context_, CallSequence::Purpose::stop, start_ + engine_.call_limit(),
                        [this] {
                          const bool failed = stop_calls_.value().has_failed();
                          // A call that has failed is left for the next drain to try again.
                          if (!failed) backend_.commit_stop_call();
                          feed(StopCalled{failed});
                        });
  }
}

void Session::send(const Action& action) {
  const bool is_stop = action.kind == Kind::send_stop_signal;
  // If the backend is PID 1, its exit kills us, and there will be no later chance.
  if (may_die_with_backend()) reporter_.write_last_look(is_stop ? action.signal : no_signal);
  note_signal();
  const auto later =
      action.kind == Kind::send_final_signal ? SignalStep::final : SignalStep::deadline;
  const auto sent = backend_.send(is_stop ? SignalStep::stop : later, action.signal);
  if (!sent) {
    reporter_.explain(sent.error());
    consequence_ = SignalFailed{};
    return;
  }
  has_signalled_ |= is_stop && !sent->pids.empty();
  if (is_stop && sent->substitute != no_signal) reporter_.substituted(sent->substitute);
  for (const pid_t pid : sent->pids) reporter_.signal_sent(action, pid);
  if (sent->by_another && is_stop) consequence_ = Joined{};
}

/// The backend is about to get its stop signal, from us or from someone else.
void Session::note_signal() {
  order_.reset();
  next_look_at_neighbours_ = {};
  if (monitor_ && !finished()) monitor_->note_signal();
}

void Session::finish() {
  const History& history = engine_.history();
  const bool is_abandoned = engine_.rules().abandons && !history.signalled_at && !history.exited_at;
  if (history.outcome == Outcome::interrupted || is_abandoned) {
    const auto undone = announcer_.withdraw();
    const std::string state = has_signalled_ || joined_ || stop_calls_
                                  ? "the backend has its signal, and is stopping"
                                  : "the backend was not signalled";
    reporter_.explain(undone.empty() ? state : state + "; " + undone);
  }
  reporter_.finished();
}

}  // namespace ebbtide::drain
