#include "ebbtide/stop/engine/judge.hpp"

#include <algorithm>

#include "ebbtide/stop/engine/tuning.hpp"

namespace ebbtide {
namespace {

/// Whether the stop has shown when its traffic ended.
bool is_measured(const Rules& rules, const TrafficReport& traffic) {
  if (rules.inputs == Inputs::source) return false;
  if (traffic.visibility != Visibility::full) return traffic.visibility == Visibility::no_socket;
  return traffic.heard_until >= tuning::shortest_measurement || traffic.arrivals.last_call;
}

/// Whether the backend may have had clients or work that the kernel did not show.
bool is_partly_unseen(const Rules& rules, const History& history) {
  const TrafficReport& traffic = history.traffic;
  if (rules.inputs == Inputs::source) return true;
  if (rules.observes && !is_measured(rules, traffic)) return true;
  const bool counts_in_kernel = history.counts_in_kernel(rules);
  if (traffic.visibility == Visibility::no_socket) return counts_in_kernel && !rules.is_worker;
  // Unseen arrivals matter only to a stop that waits for them to end.
  if (traffic.visibility != Visibility::full && rules.timing.max_delay > 0s) return true;
  return counts_in_kernel && (!traffic.count || traffic.count->hides_some);
}

/// The connections on which work may have been cut.
Count count_unfinished(const History& history) {
  const TrafficReport& traffic = history.traffic;
  const ConnectionCount seen = traffic.count ? *traffic.count : ConnectionCount{};
  // A database knows its sessions better than the kernel does, but not what has yet to reach them.
  if (history.knows_sessions) return std::max(history.unfinished, seen.undelivered);
  // After the exit the kernel may still hold data for a client, which the end of the pod's network
  // will cut. Before it, any connection that is not known to be idle may yet be cut.
  const Count still_open = history.exited_at ? seen.busy.count : seen.unproven;
  return std::max(history.unfinished, traffic.doubtful_ends + still_open);
}

/// Whether a session may have been at work as it went, although the database did not say so.
bool may_have_cut_sessions(const Rules& rules, const History& history) {
  const SessionTotals& sessions = history.sessions;
  return sessions.may_lose_work || sessions.in_transaction > 0 ||
         (rules.ending_may_abort && sessions.ended > 0) ||
         (rules.first_signal_may_abort && history.signalled_at);
}

/// Whether the backend exited by itself while it was needed, or before it could be watched.
bool left_early(const History& history) {
  const TrafficReport& traffic = history.traffic;
  return history.exited_at && !history.settled &&
         (traffic.arrivals.last_request > 0s || traffic.heard_until < tuning::shortest_measurement);
}

Judgement judge_with(const Rules& rules, const History& history, Count requests_cut) {
  const TrafficReport& traffic = history.traffic;
  const Arrivals& arrivals = traffic.arrivals;
  Judgement result{.outcome = history.outcome.value_or(Outcome::backend_gone),
                   .verdict = {.requests_cut = history.knows_sessions ? 0 : requests_cut,
                               .transactions_aborted = history.transactions_aborted},
                   .unfinished = count_unfinished(history),
                   .left_work = history.unfinished > 0};
  // Sessions that were ended had been talking until then, so only new ones show that more will
  // come.
  const auto last_arrival =
      history.knows_sessions ? arrivals.last_connection : arrivals.last_request;
  const bool has_ended = history.exited_at || history.signalled_at || history.outcome;
  const bool has_sessions = rules.clients == Clients::sessions;
  for (const auto& [doubt, applies] : {
           std::pair{Doubt::end_unseen, !has_ended},
           {Doubt::still_arriving, traffic.goes_on(last_arrival)},
           {Doubt::traffic_unseen, is_partly_unseen(rules, history)},
           {Doubt::cut_short, history.cut_short || left_early(history)},
           {Doubt::call_failed, history.call_failed},
           {Doubt::count_unknown, history.count_unknown},
           {Doubt::no_lull, history.no_lull && result.unfinished > 0},
           {Doubt::connections_left, (result.unfinished > 0 && !has_sessions) || history.unstable},
           {Doubt::sessions_open,
            (result.unfinished > 0 && has_sessions) || may_have_cut_sessions(rules, history)},
           {Doubt::backend_overdue, history.overdue},
           {Doubt::requests_cut, result.verdict.requests_cut > 0},
           {Doubt::transactions_aborted, history.transactions_aborted > 0},
       }) {
    if (applies) result.verdict.doubts.push_back(doubt);
  }
  // A count also falls to 0 when the backend drops its clients.
  if (result.outcome == Outcome::drained && result.verdict.is_lost()) {
    result.outcome = history.exited_at ? Outcome::backend_gone : Outcome::deadline;
  }

  if (!is_measured(rules, traffic)) return result;
  result.traffic_ended = std::max(arrivals.last_call.value_or(0s), Duration{});
  const bool is_busy = traffic.count && traffic.count->busy.count > 0;
  if (!is_busy && requests_cut == 0) {
    result.work_ended = std::max(arrivals.last_answer.value_or(0s), *result.traffic_ended);
  }
  return result;
}

}  // namespace

Judgement judge(const Rules& rules, const History& history) {
  return judge_with(rules, history, history.traffic.requests_cut);
}

Judgement judge_as_last_look(const Rules& rules, const History& history) {
  const TrafficReport& traffic = history.traffic;
  // Requests that outlasted the deadline are cut if the server goes straight after its signal. One
  // that lives on is finishing them, and may exit with the last before we can see that.
  constexpr Duration moment = 2 * tuning::coincidence;
  const auto oldest = traffic.count ? traffic.count->busy.oldest : std::nullopt;
  // For an observer, the end of the sleep is the deadline.
  const bool has_outlasted = rules.observes
                                 ? oldest && history.signalled_at > *oldest + moment
                                 : history.outcome == Outcome::deadline && !history.no_lull;
  const bool goes_at_once = has_outlasted && history.signalled_at > traffic.as_of - moment;
  if (history.exited_at || !goes_at_once) return judge(rules, history);
  History foreseen = history;
  foreseen.transactions_aborted = std::max(history.transactions_aborted, history.transactions_left);
  const Count waiting = traffic.count ? traffic.count->waiting : 0;
  return judge_with(rules, foreseen, traffic.requests_cut + waiting);
}

}  // namespace ebbtide
