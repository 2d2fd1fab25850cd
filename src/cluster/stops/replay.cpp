#include "ebbtide/cluster/stops/replay.hpp"

#include <algorithm>

#include "ebbtide/cluster/stops/caller_roles.hpp"

namespace ebbtide::stops {
namespace {

/// A probe or a scrape is answered within this time. A slower answer counts as work.
constexpr Duration quick_answer = 1s;
/// A message's own times may be this much later than those of the callers that they come from.
constexpr Duration rounding = 250ms;
/// A stop's verdict takes traffic to have ended after a silence of this length at most.
constexpr Duration longest_silence = 4s;

class Replay {
 public:
  explicit Replay(const Stop& stop)
      : stop_(stop),
        message_(stop.message.value()),
        served_until_(message_.signalled.value_or(message_.elapsed.value_or(0s))) {}

  Demand run() {
    const auto roles = find_roles(stop_);
    for (std::size_t i = 0; i < roles.size(); ++i) add_caller(message_.callers[i], roles[i]);
    add_unlisted();
    // A container that does not sleep takes its own time, and may use its neighbours until it
    // exits.
    for (const auto& container : stop_.containers) {
      if (container.sleep.value_or(0s) == 0s) need(container.duration);
    }
    if (message_.traffic_ended) demand_.last_call = std::max(last_certain_, last_possible_);
    const auto& arrivals = message_.arrivals;
    for (std::size_t i = 0; i < arrivals.size() && i * 1s < demand_.last_call; ++i) {
      demand_.calls += arrivals[i];
    }
    judge_the_end();
    return std::move(demand_);
  }

 private:
  void add_caller(const RecordedCaller& caller, Role role) {
    const auto last = caller.last.value_or(0s);
    switch (role) {
      case Role::client:
        clients_.push_back(&caller);
        last_certain_ = std::max(last_certain_, last);
        [[fallthrough]];
      case Role::client_or_probe:
        last_possible_ = std::max(last_possible_, last);
        return need(std::max(caller.last, caller.answered), describe(caller));
      case Role::probe:
        demand_.set_aside.emplace_back("the kubelet's probes");
        break;
      case Role::scrape:
        demand_.set_aside.push_back("scrapes by " + describe(caller));
        break;
      case Role::periodic:
        demand_.periodic_callers.push_back(describe(caller));
        demand_.periodic_until =
            std::max(demand_.periodic_until, caller.last.value_or(served_until_));
        break;
      case Role::passed_on:
        break;
    }
    if (caller.last && caller.answered > last + quick_answer) {
      need(caller.answered, describe(caller));
    }
  }

  /// The message's own times count, as far as its list of callers does not account for them.
  void add_unlisted() {
    // With no `work_ended`, a request was still running at the end.
    const auto work_ended = message_.work_ended.value_or(served_until_);
    const auto traffic_ended = message_.traffic_ended.value_or(0s);
    Duration listed_call{};
    Duration listed_answer{};
    for (const auto& caller : message_.callers) {
      if (!message_.callers_omitted || !caller.last) continue;
      listed_call = std::max(listed_call, *caller.last + rounding);
      listed_answer = std::max(listed_answer, caller.answered.value_or(*caller.last) + rounding);
    }
    if (traffic_ended > listed_call) last_certain_ = std::max(last_certain_, traffic_ended);
    last_possible_ = std::max(last_possible_, std::min(traffic_ended, message_.omitted_until));
    need(std::max(last_certain_, last_possible_));
    const bool is_listed = message_.work_ended && work_ended <= listed_answer;
    need(is_listed ? std::min(work_ended, message_.omitted_until) : work_ended);
  }

  void judge_the_end() {
    const auto sleep = message_.sleep.value_or(0s);
    const auto last_call = message_.traffic_ended ? last_certain_ : served_until_;
    const bool lists_callers = message_.callers_omitted.has_value();
    demand_.cut_off =
        message_.has_doubt("still_arriving") &&
        (!lists_callers || (last_call > 0s && last_call + longest_silence > served_until_));
    const auto late_after = demand_.cut_off ? sleep - 1s : sleep;
    demand_.outlasted_sleep = (message_.traffic_ended && last_certain_ > late_after) ||
                              (demand_.cut_off && !lists_callers);
    if (!demand_.outlasted_sleep) return;
    for (const auto* const client : clients_) {
      if (client->last && client->last <= late_after) continue;
      if (!client->kept) return demand_.kept_caller.reset();
      // A proxy in the pod only passes on what others send it.
      if (!demand_.kept_caller || !is_from_own_pod(*client)) demand_.kept_caller = *client;
    }
  }

  void need(std::optional<Duration> until, std::string caller = {}) {
    if (until <= demand_.needed_until) return;
    demand_.needed_until = *until;
    demand_.needed_by = std::move(caller);
  }

  const Stop& stop_;
  const Message& message_;
  Duration served_until_;
  Duration last_certain_{};   ///< The last call that was a client's.
  Duration last_possible_{};  ///< The last call that may have been one.
  std::vector<const RecordedCaller*> clients_;
  Demand demand_;
};

}  // namespace

Demand replay(const Stop& stop) { return Replay{stop}.run(); }

}  // namespace ebbtide::stops
