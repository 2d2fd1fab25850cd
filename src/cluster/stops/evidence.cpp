#include "ebbtide/cluster/stops/evidence.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "ebbtide/base/core/text.hpp"
#include "ebbtide/cluster/stops/caller_roles.hpp"

namespace ebbtide::stops {
namespace {

constexpr auto annotation = report::SleepSetting::annotation;
constexpr std::size_t most_names = 6;

void remember(std::set<std::string>& names, const std::vector<std::string>& more) {
  for (const auto& name : more) {
    names.insert(name);
    if (names.size() > most_names) names.erase(names.begin());
  }
}

std::string list(const std::set<std::string>& names) {
  return join({names.begin(), names.end()}, ", ") +
         (names.size() == most_names ? " and others" : "");
}

Recommendation say(std::string_view name, std::string text) { return {{name, std::move(text)}}; }

/// Whether the pod declares a port for metrics and none for clients, and had no client.
bool looks_like_a_worker(const Stop& stop, const Demand& demand) {
  const auto& ports = stop.setup.ports;
  return demand.last_call.value_or(0s) == 0s &&
         std::ranges::any_of(ports, &PodPort::serves_metrics) &&
         std::ranges::none_of(ports, &PodPort::serves_clients);
}

/// Whether ebbtide held back the signal for connections that the server then closed by itself.
bool was_held_for_streams(const Stop& stop, const Demand& demand) {
  const auto& message = stop.message.value();
  if (stop.exit_code != 0 || message.verdict == PodEnding::lost) return false;
  if (demand.outlasted_sleep && !demand.kept_caller) return false;
  if (message.outcome == "deadline" && !message.observed) return true;
  return demand.kept_caller && std::ranges::any_of(stop.setup.ports, [&](const PodPort& port) {
           return port.number == demand.kept_caller->port && port.serves_streams();
         });
}

}  // namespace

Evidence::Symptom Evidence::blame_late_traffic(const Stop& stop) {
  if (stop.siblings == 0U) return Symptom::only_replica;
  return stop.is_replaced_after_exit() ? Symptom::replaced_after_exit : Symptom::late_balancer;
}

Evidence::Symptom Evidence::diagnose(const Stop& stop, const Demand& demand) {
  if (stop.result == PodEnding::killed) {
    const bool signalled = stop.message && !stop.message->signal.empty();
    return signalled ? Symptom::out_of_time : Symptom::killed_unsignalled;
  }
  const auto otherwise = stop.result == PodEnding::error ? Symptom::bad_exit : Symptom::none;
  if (!stop.message) return otherwise;
  const auto& message = *stop.message;
  const bool lost = message.verdict == PodEnding::lost;
  if (message.has_doubt("backend_overdue")) return Symptom::out_of_time;

  if (message.observed && message.sleep == 0s) {
    // Such a server is usually gone before any traffic can be measured.
    const bool may_serve = demand.last_call != 0s || demand.cut_off ||
                           std::ranges::any_of(stop.setup.ports, &PodPort::serves_clients);
    if (lost) return Symptom::unprotected;
    if (may_serve && !looks_like_a_worker(stop, demand)) {
      // Protection gives no sleep to a pod that is replaced only after it has gone.
      return stop.is_replaced_after_exit() ? blame_late_traffic(stop) : Symptom::unprotected;
    }
  }
  const bool dismisses_clients =
      contains(stop.setup.preset, "graceful") || message.sessions_ended > 0;
  if (!dismisses_clients && was_held_for_streams(stop, demand)) return Symptom::held_for_streams;
  if (demand.outlasted_sleep && (message.sleep > 0s || stop.is_replaced_after_exit())) {
    if (!demand.kept_caller) return blame_late_traffic(stop);
    if (!dismisses_clients) return Symptom::kept_caller;
  }
  if (lost && message.observed) return Symptom::unprotected;
  if (lost) return message.outcome == "deadline" ? Symptom::out_of_time : Symptom::cut_by_server;
  if (message.sleep > 0s && (message.has_doubt("traffic_unseen") || !demand.last_call)) {
    return Symptom::traffic_unseen;
  }
  // The stop could not know that its late caller was a probe.
  const bool is_explained =
      message.doubts.size() == 1 && message.has_doubt("still_arriving") && !demand.cut_off;
  return message.verdict == PodEnding::unsure && !is_explained ? Symptom::other_doubt : otherwise;
}

void Evidence::add(const Stop& stop) {
  const auto demand = stop.message ? replay(stop) : Demand{};
  const auto symptom = diagnose(stop, demand);
  ++stops_;
  ++symptoms_.at(static_cast<std::size_t>(symptom));
  first_ = std::min(first_, stop.time);
  if (stops_ == 1 || stop.time > latest_.time) latest_ = stop;
  if (symptom == Symptom::bad_exit) failed_container_ = stop.container;
  if (!stop.message) return;
  if (looks_like_a_worker(stop, demand)) ++like_a_worker_;
  omits_lone_calls_ |= !stop.message->callers_omitted;
  if (symptom == Symptom::other_doubt) doubts_ = join(stop.message->doubts, ", ");
  if (symptom == Symptom::kept_caller) kept_caller_ = describe(demand.kept_caller.value());
  if (symptom == Symptom::held_for_streams) held_container_ = stop.container;
  if (symptom == Symptom::late_balancer) {
    late_until_ = std::max(late_until_, demand.last_call.value_or(0s));
  }
  add_demand(demand);
}

void Evidence::add_demand(const Demand& demand) {
  cut_off_ |= demand.cut_off;
  if (demand.needed_until > latest_needs_.back()) needed_by_ = demand.needed_by;
  latest_needs_.front() = std::max(latest_needs_.front(), demand.needed_until);
  std::ranges::sort(latest_needs_);
  if (!demand.last_call) return;
  ++measured_;
  if (demand.last_call > 0s && !demand.cut_off) ++with_traffic_;
  last_call_ = std::max(last_call_, demand.last_call);
  traffic_seconds_ += to_seconds(*demand.last_call);
  calls_ += static_cast<double>(demand.calls);
  remember(set_aside_, demand.set_aside);
  remember(periodic_callers_, demand.periodic_callers);
  if (!demand.periodic_callers.empty()) ++with_periodic_callers_;
  periodic_until_ = std::max(periodic_until_, demand.periodic_until);
}

std::string Evidence::in_stops(std::uint64_t some) const {
  if (some < stops_) return fmt::format(" in {} of {} stops", some, stops_);
  return stops_ == 1 ? " in its only stop" : fmt::format(" in all {} stops", stops_);
}

/// A container that sleeps longer than its neighbours keeps that lead, since they may need it.
Recommendation Evidence::set_sleep(report::Advice advice) const {
  const auto shortest = sleep().value_or(0s);
  const auto advised = advice.sleep.value();
  std::vector<Annotation> annotations{{"ebbtide/sleep", format_duration(advised)}};
  for (const auto& container : latest_.containers) {
    if (container.sleep <= shortest) continue;
    annotations.push_back({"ebbtide/sleep." + container.name,
                           format_duration(container.sleep.value() - shortest + advised)});
    advice.text += fmt::format(" Add `{}: {}`, so that it outlives its neighbours as before.",
                               annotations.back().key, annotations.back().value);
  }
  if (latest_.message.value().observed) {
    advice.text += " The sleep applies with the label `ebbtide/inject=true`.";
  }
  return {std::move(advice), std::move(annotations)};
}

std::optional<Recommendation> Evidence::mend_a_fault() const {
  const auto killed = count(Symptom::killed_unsignalled);
  // A PID 1 that ignores TERM never stops by itself.
  if (killed == stops_) {
    auto advice = report::advise_stating_command(in_stops(killed));
    advice.text += " If it does handle TERM, lengthen the grace period.";
    return Recommendation{advice};
  }
  if (const auto slow = killed + count(Symptom::out_of_time); slow > 0) {
    return Recommendation{report::advise_more_grace(in_stops(slow))};
  }
  if (const auto some = count(Symptom::unprotected); some > 0) {
    return say("unprotected",
               fmt::format("The server got its signal with no sleep, or with requests running{}; "
                           "protect it with the label `ebbtide/inject=true`.",
                           in_stops(some)));
  }
  if (const auto some = count(Symptom::held_for_streams); some > 0) {
    const auto key =
        "ebbtide/preset" + (latest_.containers.size() > 1 ? "." + held_container_ : "");
    return Recommendation{
        {"drains_itself",
         fmt::format("Clients stayed until the signal{}, and the server then closed their "
                     "connections itself; `{}: graceful` signals it straight after the sleep.",
                     in_stops(some), key)},
        {{key, "graceful"}}};
  }
  if (const auto some = count(Symptom::late_balancer); some > 0) {
    return set_sleep(
        report::advise_longer_sleep(late_until_, sleep().value_or(0s), annotation, in_stops(some)));
  }
  if (const auto some = count(Symptom::only_replica); some > 0) {
    auto text = fmt::format(
        "Traffic never left{}, because no other pod was ready to take it; add a replica, since a "
        "longer sleep would not help.",
        in_stops(some));
    const auto& status = latest_.setup.status;
    if (latest_.is_replaced_after_exit() && (status == "observed" || status == "protected")) {
      text += " Otherwise set `ebbtide/inject=false`, as the init container lengthens each outage.";
    }
    return say("only_replica", std::move(text));
  }
  if (const auto some = count(Symptom::replaced_after_exit); some > 0) {
    return say(
        "replaced_after_exit",
        fmt::format("Traffic outlasted the sleep{}, but such a pod is replaced only after it "
                    "has gone; set a longer `ebbtide/sleep` only if the other pods can serve "
                    "its clients meanwhile.",
                    in_stops(some)));
  }
  if (const auto some = count(Symptom::kept_caller); some > 0) {
    return say(
        "caller_never_leaves",
        fmt::format("The caller {} never left its kept connection{}; have the server close "
                    "such connections during a stop, set `ebbtide/preset: graceful` if it "
                    "does so after its signal, or sleep longer if that caller is a balancer.",
                    kept_caller_, in_stops(some)));
  }
  if (const auto some = count(Symptom::cut_by_server); some > 0) {
    return say("requests_cut",
               fmt::format("The server ended with requests or transactions running{}; find out why "
                           "with `ebbtide rehearse`.",
                           in_stops(some)));
  }
  if (const auto some = count(Symptom::traffic_unseen); some > 0) {
    return say("traffic_unseen",
               fmt::format("The traffic could not be seen{}; keep the sleep.", in_stops(some)));
  }
  return std::nullopt;
}

Recommendation Evidence::fit_the_sleep() const {
  if (measured_ == 0) {
    return say("unmeasured",
               fmt::format("No traffic was measured{}; {}.", in_stops(stops_),
                           latest_.message ? "there is nothing to advise"
                                           : "the label `ebbtide/inject=observe` measures it"));
  }
  // A health check comes in every stop. A caller that was periodic in only a few is a client.
  const bool has_health_checks = 2 * with_periodic_callers_ > measured_;
  const auto needed = std::max(latest_needs_.back(), has_health_checks ? 0s : periodic_until_);
  const auto gap = std::chrono::duration_cast<Duration>(
      std::min(traffic_seconds_ / std::max(calls_, 1.0), 1.0) * 1s);
  const auto spread = with_traffic_ < enough_stops ? 0s : needed - latest_needs_.front();
  const auto enough = report::shortest_sleep(needed, gap, spread);
  if (cut_off_ || enough >= sleep()) {
    const bool is_named = !needed_by_.empty() && needed == latest_needs_.back();
    return say("keep_sleep",
               fmt::format("The pods were needed{} for {}{}; keep the sleep.",
                           is_named ? " by " + needed_by_ : "", cut_off_ ? "at least " : "up to ",
                           format_elapsed(needed)));
  }
  if (with_traffic_ < enough_stops) {
    return say("too_few_stops",
               fmt::format("Traffic came after the stop request{}; keep the sleep until {} stops "
                           "have had traffic.",
                           in_stops(with_traffic_), enough_stops));
  }
  auto advice = report::advise_shorter_sleep(needed, sleep().value_or(0s), annotation,
                                             in_stops(measured_), enough);
  if (!set_aside_.empty()) advice.text += " That leaves out " + list(set_aside_) + ".";
  if (has_health_checks) {
    advice.text += " The even calls of " + list(periodic_callers_) + " count as health checks.";
  }
  if (omits_lone_calls_) advice.text += " ebbtide 0.2.0 did not record lone late calls.";
  return set_sleep(std::move(advice));
}

Recommendation Evidence::recommend() const {
  if (auto remedy = mend_a_fault()) return std::move(*remedy);
  // A pod with no sleep today loses nothing by that preset, so it needs no further proof.
  const bool has_no_sleep_yet = latest_.message && latest_.message->observed && sleep() == 0s;
  if (like_a_worker_ == stops_ && !contains(latest_.setup.preset, "worker") &&
      (has_no_sleep_yet || (sleep() > 0s && stops_ >= enough_stops))) {
    return {
        {"worker", fmt::format("Its ports are for metrics and probes, and no client called{}; "
                               "if it is a worker, `ebbtide/preset: worker` spares it the sleep.",
                               in_stops(stops_))},
        {{"ebbtide/preset", "worker"}}};
  }
  auto fitting = fit_the_sleep();
  if (fitting.advice.sleep) return fitting;
  if (const auto some = count(Symptom::other_doubt); some > 0) {
    return say("unsure",
               fmt::format("The verdict was unsure ({}){}; the pods' logs have the details.",
                           doubts_, in_stops(some)));
  }
  if (const auto some = count(Symptom::bad_exit); some > 0) {
    return say("error",
               fmt::format("The container {} exited with an error or died of TERM{}; {}.",
                           failed_container_, in_stops(some),
                           latest_.message ? "see its log"
                                           : "the label `ebbtide/inject=observe` shows whether "
                                             "requests were cut"));
  }
  return fitting;
}

}  // namespace ebbtide::stops
