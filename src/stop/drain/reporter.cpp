#include "ebbtide/stop/drain/reporter.hpp"

#include <utility>

#include <fmt/format.h>

#include "ebbtide/base/core/text.hpp"
#include "ebbtide/base/sys/sock_diag.hpp"
#include "ebbtide/stop/drain/narration.hpp"
#include "ebbtide/stop/report/peers.hpp"

namespace ebbtide::drain {
namespace {

using Kind = Action::Kind;

std::string describe_sockets(const traffic::BackendSockets& sockets) {
  std::vector<std::string> places;
  const auto ports = sockets.ports();
  if (!ports.empty()) places.push_back(describe_ports(ports));
  for (const auto& path : sockets.unix_paths()) places.push_back("unix:" + path);
  if (sockets.serves_udp()) places.emplace_back("UDP");
  if (sockets.has_proxy()) places.emplace_back("the pod's TCP ports for arrivals");
  if (places.empty()) return "the backend has no socket to watch";
  return "watching " + join(places, ", ") +
         (sockets.guessed() ? ", all that listen here, as /proc hides which are the backend's"
                            : "");
}

}  // namespace

Reporter::Reporter(const Context& context, const Engine& engine, const traffic::Monitor* monitor,
                   Instant start, Signal stop_signal, bool may_draw)
    : context_(context),
      engine_(engine),
      monitor_(monitor),
      start_(start),
      stop_signal_(stop_signal),
      progress_(context, engine, monitor, start, stop_signal, may_draw) {}

void Reporter::plan() {
  const Timing& timing = engine_.timing();
  context_.log.info("plan", describe_plan(engine_.rules(), context_.plan, stop_signal_),
                    {{"sleep", to_seconds(timing.sleep)},
                     {"max_delay", to_seconds(timing.max_delay)},
                     {"deadline", to_seconds(timing.deadline)},
                     {"exit_timeout", to_seconds(timing.exit_timeout)}});
  if (monitor_ == nullptr && timing.max_delay > timing.sleep) {
    context_.log.warn("arrivals",
                      "new connections cannot be seen here, so they do not lengthen the sleep; "
                      "give --port or a target");
  }
}

void Reporter::joined() {
  context_.log.info("joined", "another drain has signalled the backend; not signalling it again");
}

void Reporter::kernel_observed() {
  if (engine_.phase() > Phase::count) return;
  log_sockets();
  if (sys::is_netlink_refused() && !std::exchange(told_of_netlink_, true)) {
    context_.log.info("netlink",
                      "netlink is refused here, so /proc stands in, which does not show requests "
                      "on open connections");
  }
  if (!engine_.counts_in_kernel()) return;
  progress_.kernel_counted();
  const bool idle_is_unknown = context_.plan.kernel.ignore_idle &&
                               monitor_->tracker().report().visibility == Visibility::totals_only;
  if (idle_is_unknown && !std::exchange(warned_of_idle_, true)) {
    context_.log.warn("idle", idle_needs_netlink);
  }
}

void Reporter::action(const Action& action) {
  if (action.kind == Kind::enter_phase) {
    if (std::exchange(is_settling_, action.phase == Phase::settle)) log_unsettled();
    if (action.phase != Phase::done && !engine_.history().has_returned) log_phase(action.phase);
  }
  if (action.kind == Kind::report_deadline) log_deadline();
  if (action.kind == Kind::report_overdue) log_overdue();
  if (action.kind == Kind::report_return) {
    // The session goes on, and its next look writes the termination message.
    progress_.end();
    log_summary();
  }
}

void Reporter::write_last_look(Signal signal) {
  if (std::exchange(has_written_signal_, false)) return;
  // Until the signal the message only says that the end was not seen, and how far the stop had got.
  const History& history = engine_.history();
  if (!history.signalled_at && elapsed() < next_early_look_) return;
  next_early_look_ = elapsed() + 1s;
  auto last_look = summary_of(judge_as_last_look(engine_.rules(), history));
  if (signal != no_signal) last_look.signal = signal;
  context_.surroundings.write_termination_message(last_look);
}

void Reporter::signal_sent(const Action& action, pid_t pid) {
  const bool is_stop = action.kind == Kind::send_stop_signal;
  if (is_stop) sent_ = action.signal;
  has_written_signal_ = is_stop;
  if (action.kind == Kind::send_deadline_signal) sent_at_deadline_ = action.signal;
  const char* const later =
      action.kind == Kind::send_final_signal ? "final_signal" : "deadline_signal";
  log_signal(is_stop ? "signal" : later, action.signal, pid);
}

void Reporter::notified(pid_t pid) {
  log_signal("notify_signal", context_.plan.notify_signal, pid);
}

void Reporter::log_signal(std::string_view event, Signal signal, pid_t pid) {
  const auto name = signal_name(signal);
  context_.log.info(event, fmt::format("sent {} to process {}", name, pid),
                    {{"signal", name}, {"pid", pid}});
}

void Reporter::finished() {
  progress_.end();
  finished_at_ = elapsed();
  conclude();
}

report::Summary Reporter::summary() const {
  return summary_of(judge(engine_.rules(), engine_.history()));
}

report::Summary Reporter::summary_of(Judgement judgement) const {
  const History& history = engine_.history();
  report::Summary summary{std::move(judgement)};
  summary.elapsed = finished_at_.value_or(elapsed());
  summary.has_exited = history.exited_at.has_value();
  summary.at_start = progress_.first();
  summary.source_said = progress_.source_in_words();
  summary.peers = holding_peers_;
  summary.signal = sent_;
  summary.deadline_signal = sent_at_deadline_;
  summary.reason = reason_;
  summary.sleep = engine_.timing().sleep;
  summary.signalled_at = history.signalled_at;
  if (summary.traffic_ended) summary.arrivals = history.traffic.arrivals;
  if (monitor_ != nullptr) summary.record = monitor_->tracker().callers();
  summary.sessions_ended = history.sessions.ended;
  summary.observed = engine_.rules().observes;
  for (const auto phase :
       {Phase::announce, Phase::settle, Phase::count, Phase::call, Phase::exit}) {
    summary.phases.emplace_back(phase, engine_.time_in(phase));
  }

  // What was counted while the backend ran is not what is left once it has gone.
  const auto& listed = history.traffic.count;
  if (summary.outcome != Outcome::backend_gone) {
    if (progress_.latest() && summary.outcome != Outcome::unknown)
      summary.left = *progress_.latest();
  } else if (summary.has_exited && engine_.rules().inputs == Inputs::kernel && listed) {
    summary.left = listed->awaited;
  }
  if (summary.unfinished > summary.left.value_or(0)) summary.left = summary.unfinished;
  return summary;
}

void Reporter::log_sockets() {
  const auto& sockets = monitor_->sockets();
  if (std::exchange(seen_revision_, sockets.revision()) == sockets.revision()) return;
  const auto message = describe_sockets(sockets);
  if (std::exchange(logged_sockets_, message) == message) return;
  context_.log.info("ports", message, {{"ports", report::to_json(sockets.ports())}});
}

void Reporter::log_phase(Phase phase) {
  context_.log.info(
      "phase",
      fmt::format("{}: {}", to_string(phase), describe_phase(phase, context_.plan, stop_signal_)),
      {{"phase", to_string(phase)}});
}

void Reporter::log_unsettled() {
  const TrafficReport& traffic = engine_.history().traffic;
  if (!engine_.history().settled || monitor_ == nullptr || engine_.rules().observes) return;
  const auto time = format_elapsed(elapsed());
  if (traffic.visibility == Visibility::partial || traffic.visibility == Visibility::totals_only) {
    context_.log.info("traffic_unseen",
                      fmt::format("served for {}; some traffic cannot be observed here", time));
  } else if (traffic.goes_on(traffic.arrivals.last_connection)) {
    context_.log.warn("still_arriving",
                      fmt::format("new connections are still coming after {}; if the balancer is "
                                  "that slow, raise --max-delay",
                                  time));
  } else if (traffic.goes_on(traffic.arrivals.last_request) &&
             !ends_sessions(context_.plan.source)) {
    context_.log.warn("still_arriving",
                      fmt::format("clients are still calling after {}; raise --sleep, or if they "
                                  "never leave, see the recipes",
                                  time));
  }
}

void Reporter::log_deadline() {
  if (monitor_ != nullptr) holding_peers_ = monitor_->tracker().peers();
  // A session in a transaction can be quiet, but it is not idle.
  if (engine_.history().knows_sessions) {
    for (Peer& peer : holding_peers_) peer.idle_for.reset();
  }
  const Reading& latest = progress_.latest();
  if (engine_.history().count_unknown) {
    reason_ = "the count is unknown: " + (latest ? "no answer has come in time" : latest.error());
  }
  const bool is_early = elapsed() < engine_.timing().deadline;
  auto left = reason_.empty() ? progress_.source_in_words() : reason_;
  if (left.empty() && latest) left = report::describe_left(*latest, holding_peers_);
  if (engine_.history().unstable) left += ", but not yet for --stable-for";
  context_.log.warn("deadline",
                    (is_early ? "no lull has come: " : "the deadline has come: ") + left);
}

void Reporter::log_overdue() {
  context_.log.warn("overdue",
                    fmt::format("the backend is still running after {}; see --exit-timeout and "
                                "--final-signal",
                                format_elapsed(engine_.timing().end())));
  // Unless this drain is about to give up, the platform's KILL may be the next thing to happen.
  if (engine_.rules().exit_wait == ExitWait::endless) conclude();
}

void Reporter::log_summary() const {
  const auto result = summary();
  const bool ended_well =
      result.outcome == Outcome::drained || result.outcome == Outcome::backend_gone;
  const bool is_good = ended_well && !result.verdict.is_lost() && !engine_.history().overdue;
  context_.log.write(is_good ? LogLevel::info : LogLevel::warn, "summary", report::describe(result),
                     report::to_fields(result));
}

void Reporter::conclude() const {
  log_summary();
  const auto result = summary();
  if (result.outcome != Outcome::interrupted)
    context_.surroundings.write_termination_message(result);
}

}  // namespace ebbtide::drain
