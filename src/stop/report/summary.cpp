#include "ebbtide/stop/report/summary.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "ebbtide/base/core/text.hpp"
#include "ebbtide/stop/report/peers.hpp"

namespace ebbtide::report {
namespace {

constexpr std::string_view opening = "verdict ";

std::string_view what_happened(const Summary& summary) {
  if (summary.has_exited) return "the server exited";
  switch (summary.outcome) {
    case Outcome::backend_gone:
      return "the server was last seen";
    case Outcome::gave_up:
      return "the server was still running";
    case Outcome::interrupted:
      return "the drain was interrupted";
    case Outcome::failed:
      return "the drain failed";
    default:
      return summary.signalled_at ? "the server was last seen" : "the drain was abandoned";
  }
}

std::vector<std::string> names_of(const std::vector<Doubt>& doubts) {
  std::vector<std::string> names;
  for (const auto doubt : doubts) names.emplace_back(to_string(doubt));
  return names;
}

std::string describe(const Verdict& verdict) {
  auto text = fmt::format("{}{}", opening, verdict.name());
  if (!verdict.is_clean()) text += fmt::format(" ({})", join(names_of(verdict.doubts), ", "));
  return text;
}

std::string describe_traffic(const Summary& summary, Duration ended) {
  const auto sleep =
      summary.sleep > 0s ? fmt::format("a {} sleep", format_duration(summary.sleep)) : "";
  const Arrivals& arrivals = summary.arrivals;
  if (ended == 0s) {
    const std::string text = arrivals.has_unheard    ? "no new client came"
                             : arrivals.has_periodic ? "only periodic callers came"
                                                     : "no traffic came";
    return sleep.empty() ? text : text + " in " + sleep;
  }

  const auto& callers = summary.record.callers;
  const auto latest = std::ranges::max_element(
      callers, {}, [](const Caller& caller) { return std::pair{!caller.periodic, caller.last}; });
  const bool is_named = latest != callers.end() && !latest->periodic && !latest->peer.is_any();
  const auto who = is_named ? to_string(latest->peer) : "a client";
  if (summary.verdict.has(Doubt::still_arriving)) {
    return fmt::format("{} was still calling after {}{}", who, format_elapsed(ended),
                       is_named && latest->kept ? ", on a kept connection" : "");
  }

  std::vector<std::string> parts;
  if (arrivals.last_request > 0s) {
    const Duration last = *arrivals.last_request;
    const char* const link = sleep.empty() ? "" : last <= summary.sleep ? " of " : ", later than ";
    parts.push_back("traffic ended after " + format_elapsed(last) + link + sleep);
  }
  if (ended > arrivals.last_request) {
    parts.push_back(fmt::format("{} called after {}, as a probe or a straggler would", who,
                                format_elapsed(ended)));
  }
  return join(parts, "; ");
}

std::string describe_signals(const Summary& summary) {
  std::vector<std::string> sent;
  if (summary.signal != no_signal) sent.push_back(signal_name(summary.signal));
  if (summary.deadline_signal != no_signal) {
    sent.push_back(signal_name(summary.deadline_signal) + " after the deadline");
  }
  if (sent.empty()) return summary.observed ? "only observed" : "sent no signal";
  return "sent " + join(sent, "; then ");
}

Json to_json(const Caller& caller) {
  return Json::object({{"peer", caller.peer.is_any() ? Json{} : Json{to_string(caller.peer)}},
                       {"port", caller.port},
                       {"kept", caller.kept},
                       {"periodic", caller.periodic},
                       {"count", caller.count},
                       {"first", to_seconds(caller.first)},
                       {"last", to_seconds(caller.last)},
                       {"answered", to_seconds(caller.answered)}});
}

}  // namespace

bool is_summary(std::string_view text) { return text.starts_with(opening); }

std::string describe(const Summary& summary) {
  const Verdict& verdict = summary.verdict;
  std::vector parts{fmt::format("{}: {} {} after the stop request", describe(verdict),
                                what_happened(summary), format_elapsed(summary.elapsed))};
  if (verdict.requests_cut > 0) parts.push_back(counted(verdict.requests_cut, "request") + " cut");
  if (verdict.transactions_aborted > 0) {
    parts.push_back(counted(verdict.transactions_aborted, "transaction") + " aborted");
  }
  if (summary.sessions_ended > 0) {
    parts.push_back(counted(summary.sessions_ended, "idle session") + " ended");
  }
  if (!summary.reason.empty()) parts.push_back(summary.reason);
  if (summary.traffic_ended) parts.push_back(describe_traffic(summary, *summary.traffic_ended));
  if (summary.traffic_ended &&
      summary.work_ended > std::max(summary.sleep, *summary.traffic_ended + 1s)) {
    parts.push_back("the last answer left after " + format_elapsed(*summary.work_ended));
  }
  if (summary.left > 0U) {
    parts.push_back(summary.source_said.empty() ? describe_left(*summary.left, summary.peers)
                                                : summary.source_said);
  }
  parts.push_back(describe_signals(summary));
  std::vector<std::string> times;
  for (const auto& [phase, time] : summary.phases) {
    if (time >= 50ms) times.push_back(fmt::format("{} {}", to_string(phase), format_elapsed(time)));
  }
  if (!times.empty()) parts.push_back(join(times, ", "));
  return join(parts, "; ");
}

Fields to_brief_fields(const Summary& summary) {
  const auto doubts = names_of(summary.verdict.doubts);
  const auto& per_second = summary.arrivals.per_second;
  std::vector<Json> callers;
  for (const auto& caller : summary.record.callers) callers.push_back(to_json(caller));
  return {
      {"outcome", to_string(summary.outcome)},
      {"seconds", to_seconds(summary.elapsed)},
      {"signal", summary.signal != no_signal ? Json{signal_name(summary.signal)} : Json{}},
      {"verdict", summary.verdict.name()},
      {"doubts", Json::array({doubts.begin(), doubts.end()})},
      {"requests_cut", summary.verdict.requests_cut},
      {"sleep", to_seconds(summary.sleep)},
      {"signalled", summary.signalled_at},
      {"traffic_ended", summary.traffic_ended},
      {"work_ended", summary.work_ended},
      {"arrivals", Json::array({per_second.begin(), per_second.end()})},
      {"sessions_ended", summary.sessions_ended},
      {"transactions_aborted", summary.verdict.transactions_aborted},
      {"callers", Json::array(callers)},
      {"callers_omitted", summary.record.omitted},
      {"observed", summary.observed},
  };
}

Fields to_fields(const Summary& summary) {
  Fields phases;
  for (const auto& [phase, time] : summary.phases) {
    phases.push_back({to_string(phase), to_seconds(time)});
  }
  Fields fields = to_brief_fields(summary);
  fields.insert(fields.end(), {{"phases", Json::object(phases)},
                               {"connections_at_start", summary.at_start},
                               {"connections_left", summary.left},
                               {"peers", report::to_json(summary.peers)},
                               {"reason", summary.reason.empty() ? Json{} : Json{summary.reason}}});
  return fields;
}

}  // namespace ebbtide::report
