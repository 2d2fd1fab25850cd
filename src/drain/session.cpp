#include "ebbtide/drain/session.hpp"

#include <fmt/format.h>

#include "ebbtide/core/text.hpp"
#include "ebbtide/drain/narration.hpp"
#include "ebbtide/report/peers.hpp"

namespace ebbtide::drain {

using Kind = Action::Kind;

Session::Session(Context& context, Backend backend)
    : context_(context),
      backend_(std::move(backend)),
      live_(backend_.standalone && report::LiveView::suits(context.log)),
      watcher_(context, backend_.scope, live_,
               [this](const auto& reading) { on_reading(reading); }),
      announcer_(context),
      engine_(make_rules()) {
  const Timing& timing = engine_.rules().timing;
  context.log.info("plan", describe_plan(engine_.rules(), context.plan, backend_.stop_signal),
                   {{"delay", to_seconds(timing.delay)},
                    {"settle", to_seconds(timing.settle)},
                    {"max_delay", to_seconds(timing.max_delay)},
                    {"deadline", to_seconds(timing.deadline)},
                    {"exit_timeout", to_seconds(timing.exit_timeout)}});
  if (live_) view_.emplace(context.loop, context.log, [this] { return frame(); });
  const bool signalled = backend_.is_signalled && backend_.is_signalled();
  feed(signalled ? Event{Joined{}} : StopRequested{backend_.stop_signal});
}

Rules Session::make_rules() {
  const Plan& plan = context_.plan;
  const bool waives = plan.portless_timing != plan.timing && watcher_.backend_has_no_port();
  return {.timing = waives ? plan.portless_timing : plan.timing,
          .order = plan.order,
          .threshold = plan.threshold,
          .final_signal = plan.final_signal,
          .announces = plan.announces(),
          .exit_wait = backend_.exit_wait};
}

void Session::feed(const Event& event) {
  if (finished()) return;
  // The settle phase must not end on old news of arrivals.
  const auto now = elapsed();
  const auto arrival = engine_.could_settle(now) ? watcher_.last_arrival() : std::nullopt;
  if (arrival) engine_.note_arrival(*arrival - start_);
  handle(now, event);
  while (consequence_) handle(elapsed(), *std::exchange(consequence_, std::nullopt));
  alarm_ = {};
  if (const auto wake = engine_.next_wake()) {
    alarm_ = context_.loop.at(start_ + *wake, [this] { feed(Tick{}); });
  }
}

void Session::on_reading(const Reading& reading) {
  if (sent_ == no_signal && backend_.is_signalled && backend_.is_signalled()) return feed(Joined{});
  feed(reading ? Event{Counted{*reading}} : CountUnknown{reading.error()});
}

void Session::handle(Duration now, const Event& event) {
  if (std::holds_alternative<Joined>(event) && !std::exchange(joined_, true)) {
    context_.log.info("joined", "another drain has signalled the backend; not signalling it again");
  }
  for (const auto& action : engine_.handle(now, event)) carry_out(action);
}

void Session::carry_out(const Action& action) {
  const Timing& timing = engine_.rules().timing;
  switch (action.kind) {
    case Kind::enter_phase:
      return enter(action.phase);
    case Kind::send_stop_signal:
    case Kind::send_final_signal:
      return send(action);
    case Kind::report_still_arriving:
      return context_.log.warn(
          "still_arriving",
          fmt::format("clients are still arriving after {}; raise --max-delay and --deadline, or "
                      "if they are probes, give --ignore-peer or --ignore-port",
                      format_duration(timing.max_delay)));
    case Kind::report_deadline:
      return report_deadline();
    case Kind::report_overdue:
      context_.log.warn("overdue",
                        fmt::format("the backend is still running after {}; see --exit-timeout and "
                                    "--final-signal",
                                    format_elapsed(timing.end())));
      return report::write_termination_log(summary());
  }
}

void Session::enter(Phase phase) {
  if (phase == Phase::done) return finish();
  const Timing& timing = engine_.rules().timing;
  context_.log.info("phase",
                    fmt::format("{}: {}", to_string(phase),
                                describe_phase(phase, context_.plan, timing, backend_.stop_signal)),
                    {{"phase", to_string(phase)}});
  if (phase <= Phase::settle && !std::exchange(settling_, true)) {
    watcher_.begin_settling(timing.settle > 0s);
  }
  if (phase == Phase::announce) announcer_.announce([this] { feed(Announced{}); });
  if (phase == Phase::count) watcher_.begin_counting();
  if (phase == Phase::signal || phase == Phase::exit) watcher_.let_go();
  if (phase == Phase::exit) watcher_.stop();
}

void Session::send(const Action& action) {
  const bool is_stop = action.kind == Kind::send_stop_signal;
  if (is_stop && backend_.standalone) {
    // If the backend is PID 1, its exit is our death, and there will be no later chance.
    auto foreseen = summary();
    foreseen.signal = action.signal;
    report::write_termination_log(foreseen);
  }
  const auto sent = is_stop ? backend_.send_stop_signal() : backend_.send_final_signal();
  const auto name = signal_name(action.signal);
  for (const pid_t pid : sent.pids) {
    if (is_stop) sent_ = action.signal;
    context_.log.info(is_stop ? "signal" : "final_signal",
                      fmt::format("sent {} to process {}", name, pid),
                      {{"signal", name}, {"pid", pid}});
  }
  if (sent.by_another && is_stop) consequence_ = Joined{};
  if (sent.error.empty()) return;
  reason_ = sent.error;
  consequence_ = SignalFailed{};
}

void Session::report_deadline() {
  watcher_.look_at_kernel();
  const auto& latest = watcher_.latest();
  holding_peers_ = latest.peers;
  if (engine_.outcome() == Outcome::unknown) {
    reason_ = "the count is unknown: " +
              (latest.reading ? "no answer has come in time" : latest.reading.error());
  }
  context_.log.warn("deadline", "the deadline has come: " +
                                    (reason_.empty() && latest.reading
                                         ? report::describe_left(*latest.reading, latest.peers)
                                         : reason_));
}

void Session::finish() {
  watcher_.stop();
  view_.reset();
  const auto outcome = engine_.outcome();
  if (outcome == Outcome::backend_gone) watcher_.look_at_kernel();
  if (outcome == Outcome::interrupted) {
    const auto undone = announcer_.withdraw();
    reason_ = sent_ != no_signal || joined_ ? "the backend has its signal, and is stopping"
                                            : "the backend was not signalled";
    if (!undone.empty()) reason_ += "; " + undone;
  }
  const auto result = summary();
  const bool good = outcome == Outcome::drained || outcome == Outcome::backend_gone;
  context_.log.write(good ? LogLevel::info : LogLevel::warn, "summary", report::describe(result),
                     report::to_fields(result));
  if (outcome != Outcome::interrupted) report::write_termination_log(result);
}

report::Summary Session::summary() const {
  report::Summary summary{.outcome = engine_.outcome(),
                          .elapsed = elapsed(),
                          .at_start = watcher_.first_count(),
                          .peers = holding_peers_,
                          .signal = sent_,
                          .reason = reason_};
  for (const auto phase : {Phase::announce, Phase::settle, Phase::count, Phase::exit}) {
    summary.phases.emplace_back(phase, engine_.time_in(phase));
  }
  // What a page said before the backend went is not what is left now.
  const bool gone = summary.outcome == Outcome::backend_gone;
  const bool outdated = summary.outcome == Outcome::unknown ||
                        (gone && (!finished() || context_.plan.source != SourceKind::kernel));
  if (const auto& reading = watcher_.latest().reading; reading && !outdated)
    summary.left = *reading;
  return summary;
}

report::Frame Session::frame() const {
  const Timing& timing = engine_.rules().timing;
  const auto phase = engine_.phase();
  report::Frame frame{.phase = std::string{to_string(phase)},
                      .note = describe_phase(phase, context_.plan, timing, backend_.stop_signal),
                      .elapsed = elapsed(),
                      .limit = phase == Phase::exit ? timing.end() : timing.deadline};
  if (phase == Phase::exit) return frame;
  const auto& latest = watcher_.latest();
  frame.noun = "connection";
  if (latest.reading) frame.count = *latest.reading;
  frame.details = report::peer_table(latest.peers);
  return frame;
}

}  // namespace ebbtide::drain
