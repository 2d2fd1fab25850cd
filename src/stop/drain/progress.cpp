#include "ebbtide/stop/drain/progress.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "ebbtide/base/core/text.hpp"
#include "ebbtide/stop/drain/keys.hpp"
#include "ebbtide/stop/engine/timeline.hpp"
#include "ebbtide/stop/report/peers.hpp"

namespace ebbtide::drain {
namespace {

constexpr Duration reminder_period = 30s;

/// Begins with what is waited for, and ends with the connections that are not.
std::string describe_connections(const ConnectionCount& count, WaitFor wait_for) {
  const Count idle = count.open - count.awaited;
  if (wait_for == WaitFor::connections) {
    const auto text = counted(count.awaited, "connection");
    return idle == 0 ? text : fmt::format("{}; {} more left out as idle", text, idle);
  }
  std::vector parts{counted(count.busy.count, "running request")};
  if (count.awaited > count.busy.count) {
    parts.push_back(counted(count.awaited - count.busy.count, "connection") + " that may be busy");
  }
  if (idle > 0) parts.push_back(counted(idle, "idle connection"));
  return join(parts, "; ");
}

/// Names a page or a program in few words, since the line that began the phase had its URL.
std::string describe_answer(const Plan& plan, Count count, const std::string& present_value) {
  if (ends_sessions(plan.source)) return counted(count, "session");
  if (plan.sources.size() > 1) return present_value;
  return plan.sources.at(0).describe_answer(count, present_value);
}

}  // namespace

bool ProgressDisplay::Throttle::passes(const std::string& text, Instant now) {
  if (text == last || now < quiet_until) return false;
  last = text;
  quiet_until = now + 1s;
  return true;
}

ProgressDisplay::ProgressDisplay(const Context& context, const Engine& engine,
                                 const traffic::Monitor* monitor, Instant start, Signal stop_signal,
                                 bool may_draw)
    : context_(context),
      engine_(engine),
      monitor_(monitor),
      start_(start),
      stop_signal_(stop_signal) {
  if (may_draw && report::LiveView::suits(context.log)) {
    view_.emplace(context.loop, context.log, [this] { return frame(); });
  }
  if (!engine.rules().observes) schedule_reminder(start + reminder_period);
}

void ProgressDisplay::kernel_counted() {
  const auto& count = monitor_->tracker().report().count;
  if (count) return take(count->awaited, describe_connections(*count, context_.plan.wait_for));
  log_problem(count.error(), false);
  take(count.failure(), {});
}

void ProgressDisplay::source_answered(const Reading& reading, bool kernel_stands_in,
                                      const std::string& present_value) {
  if (reading) {
    problem_lines_.last.clear();
  } else {
    log_problem(reading.error(), kernel_stands_in);
  }
  if (kernel_stands_in) return;
  take(reading, reading ? describe_answer(context_.plan, *reading, present_value) : "");
}

void ProgressDisplay::end() {
  view_.reset();
  reminder_ = {};
}

std::string ProgressDisplay::source_in_words() const {
  return engine_.counts_in_kernel() || ends_sessions(context_.plan.source) ? "" : latest_in_words_;
}

void ProgressDisplay::take(const Reading& reading, std::string in_words) {
  latest_ = reading;
  latest_in_words_ = std::move(in_words);
  if (!reading) return count_lines_.last.clear();
  if (!first_) first_ = *reading;
  if (!count_lines_.passes(latest_in_words_, context_.loop.now())) return;
  context_.log.write(view_ ? LogLevel::debug : LogLevel::info, "count", latest_in_words_,
                     {{"count", *reading}});
}

void ProgressDisplay::log_problem(const std::string& problem, bool kernel_stands_in) {
  if (!problem_lines_.passes(problem, context_.loop.now())) return;
  context_.log.warn(
      "unknown",
      fmt::format("{}; {}", context_.plan.describe_unknown(problem),
                  kernel_stands_in ? "the kernel's count stands in" : "the wait goes on"),
      {{"reason", problem}});
}

/// Whether this phase runs a program, whose output the view would overwrite.
bool ProgressDisplay::lends_terminal() const {
  const auto phase = engine_.phase();
  if (phase != Phase::announce && phase != Phase::call) return false;
  const auto& calls = phase == Phase::call ? context_.plan.stop_calls : context_.plan.notify_calls;
  return std::ranges::any_of(calls, [](const Call& call) { return call.url.empty(); });
}

void ProgressDisplay::schedule_reminder(Instant when) {
  reminder_ = context_.loop.at(when, [this] {
    const auto now = context_.loop.now();
    schedule_reminder(now + reminder_period);
    if (view_ && report::LiveView::suits(context_.log) && !lends_terminal()) return;
    const auto elapsed = std::chrono::round<std::chrono::seconds>(now - start_);
    const auto left = limit() > elapsed ? std::optional{*limit() - elapsed} : std::nullopt;
    const auto time =
        left ? ", " + format_duration(*left) + " left" : " after " + format_duration(elapsed);
    context_.log.info("waiting", fmt::format("still waiting{}: {}", time, describe_wait()),
                      {{"phase", to_string(engine_.phase())},
                       {"seconds_left", left ? report::Json{to_seconds(*left)} : report::Json{}}});
  });
}

/// Says why the wait goes on although the count is low enough.
std::string ProgressDisplay::describe_count() const {
  const Plan& plan = context_.plan;
  const bool must_last = engine_.phase() == Phase::count && plan.stable_for > 0s && latest_ &&
                         *latest_ <= plan.threshold;
  return latest_in_words_ +
         (must_last ? ", but not yet for " + format_duration(plan.stable_for) : "");
}

std::string ProgressDisplay::describe_wait() const {
  const auto phase = engine_.phase();
  std::vector<std::string> parts;
  if (phase != Phase::count) {
    parts.push_back(describe_phase(phase, context_.plan, stop_signal_));
  } else {
    parts.push_back(latest_ ? describe_count() : "the count is unknown: " + latest_.error());
    if (const History& history = engine_.history();
        history.knows_sessions && history.sessions.in_transaction > 0) {
      parts.push_back(fmt::format("{} in a transaction", history.sessions.in_transaction));
    }
  }
  if (monitor_ != nullptr) {
    const auto peers = monitor_->tracker().peers();
    const auto busiest = report::describe_busiest(peers);
    const bool counts_peers = phase == Phase::count && latest_ && engine_.counts_in_kernel();
    if (!busiest.empty()) {
      parts.push_back(busiest);
    } else if (counts_peers && !peers.empty()) {
      return report::describe_left(*latest_, peers);
    }
  }
  return join(parts, "; ");
}

/// When the present wait is given up, if ever.
std::optional<Duration> ProgressDisplay::limit() const {
  const Timing& timing = engine_.timing();
  if (timing.deadline >= no_deadline) return std::nullopt;
  if (engine_.phase() == Phase::call) return engine_.call_limit();
  return engine_.phase() == Phase::exit ? timing.end() : timing.deadline;
}

report::Frame ProgressDisplay::frame() const {
  if (lends_terminal()) return {};
  const auto phase = engine_.phase();
  report::Frame frame{.phase = std::string{to_string(phase)},
                      .note = describe_phase(phase, context_.plan, stop_signal_),
                      .elapsed = context_.loop.now() - start_,
                      .limit = limit()};
  if (Keys::can_be_read(context_.log))
    frame.keys = describe_keys(context_.plan, phase, stop_signal_);
  if (monitor_ != nullptr) frame.details = report::peer_table(monitor_->tracker().peers());
  if (phase > Phase::count) return frame;
  frame.noun = "connection";
  frame.count_in_words = describe_count();
  if (latest_) frame.count = *latest_;
  return frame;
}

}  // namespace ebbtide::drain
