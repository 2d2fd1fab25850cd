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

}  // namespace

void Evidence::add(const Stop& stop) {
  const auto demand = stop.message ? replay(stop) : Demand{};
  const auto symptom = diagnose(stop, demand);
  ++stops_;
  auto& sightings = symptoms_.at(static_cast<std::size_t>(symptom));
  sightings = {sightings.count + 1, std::max(sightings.last, stop.time)};
  first_ = std::min(first_, stop.time);
  if (stops_ == 1 || stop.time > latest_.time) latest_ = stop;
  if (symptom == Symptom::bad_exit) failed_container_ = stop.container;
  if (symptom <= Symptom::out_of_time) {
    outrun_grace_ = std::max(outrun_grace_, stop.grace_period.value_or(Duration::max()));
  }
  if (!stop.message) return;
  const auto& message = *stop.message;
  const auto busy_until = std::max(message.sleep, demand.last_call).value_or(0s);
  finished_late_ |= message.outcome != "deadline" && message.work_ended > busy_until + 1s;
  if (looks_like_a_worker(stop, demand)) ++like_a_worker_;
  omits_lone_calls_ |= !message.callers_omitted;
  if (symptom == Symptom::other_doubt ||
      (symptom == Symptom::held_for_streams && message.verdict == PodEnding::unsure)) {
    ++unsure_;
    doubts_ = join(message.doubts, ", ");
  }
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

/// Each container keeps its place among its neighbours, since they may need it and the replay has
/// assumed so.
Recommendation Evidence::set_sleep(report::Advice advice) const {
  const auto shortest = sleep().value_or(0s);
  const auto advised = advice.sleep.value();
  const bool observed = latest_.message && latest_.message->observed;
  std::vector<Annotation> annotations{{"ebbtide/sleep", format_duration(advised)}};
  const auto add = [&](std::string key, std::string value, std::string_view why) {
    advice.text += fmt::format(" Add `{}: {}`, {}.", key, value, why);
    annotations.push_back({std::move(key), std::move(value)});
  };
  std::vector<std::string> sleepers;
  std::vector<std::string> hookless;
  for (const auto& [name, own, duration] : latest_.containers) {
    if (own > 0s) sleepers.push_back(name);
    if (own > shortest) {
      add("ebbtide/sleep." + name, format_duration(own.value() - shortest + advised),
          "so that it outlives its neighbours as before");
    } else if (own == 0s && observed) {
      hookless.push_back(name);
    } else if (own == 0s) {
      add("ebbtide/sleep." + name, "0s", "so that it still has none");
    }
  }
  // Once they were protected, the others would outlive them by the whole of the old sleep.
  if (!hookless.empty()) {
    add("ebbtide/containers", join(sleepers, ","),
        fmt::format("which leaves {} with no sleep; if the others need it, give it their preStop "
                    "hook instead",
                    join(hookless, ", ")));
  }
  if (observed) advice.text += " The sleep applies with the label `ebbtide/inject=true`.";
  if (!observed && !latest_.setup.was_injected()) {
    advice.text += " Only an injected pod reads annotations; give any other `--sleep`.";
  }
  return {std::move(advice), std::move(annotations)};
}

std::optional<Recommendation> Evidence::remedy_for(Symptom symptom) const {
  const auto when = in_stops(seen(symptom).count);
  switch (symptom) {
    case Symptom::killed_unsignalled:
      // A PID 1 that ignores TERM never stops by itself.
      if (seen(symptom).count == stops_) {
        auto advice = report::advise_stating_command(when);
        advice.text += " If it does handle TERM, lengthen the grace period.";
        return Recommendation{advice};
      }
      [[fallthrough]];
    case Symptom::out_of_time:
      if (grace_period() > outrun_grace_) return std::nullopt;
      return Recommendation{report::advise_more_grace(
          in_stops(seen(Symptom::killed_unsignalled).count + seen(Symptom::out_of_time).count))};
    case Symptom::unprotected:
      return say("unprotected",
                 fmt::format("The server got its signal with no sleep, or with requests running{}; "
                             "protect it with the label `ebbtide/inject=true`.",
                             when));
    case Symptom::held_for_streams: {
      // An exit with 0 does not prove that the server would have finished those answers.
      if (finished_late_) return std::nullopt;
      const auto key =
          "ebbtide/preset" + (latest_.containers.size() > 1 ? "." + held_container_ : "");
      return Recommendation{
          {"drains_itself",
           fmt::format("Clients stayed until the signal{}, and the server then closed their "
                       "connections itself; `{}: graceful` signals it straight after the sleep.",
                       when, key)},
          {{key, "graceful"}}};
    }
    case Symptom::late_balancer:
      return set_sleep(
          report::advise_longer_sleep(late_until_, sleep().value_or(0s), annotation, when));
    case Symptom::only_replica:
      return say("only_replica",
                 fmt::format("Traffic never left{}, because no other pod was ready to take it; add "
                             "a replica, since a longer sleep would not help.{}",
                             when,
                             latest_.is_replaced_after_exit() && latest_.setup.was_injected()
                                 ? " Otherwise set `ebbtide/inject=false`, as the init container "
                                   "lengthens each outage."
                                 : ""));
    case Symptom::replaced_after_exit:
      return say(
          "replaced_after_exit",
          fmt::format("Traffic outlasted the sleep{}, but such a pod is replaced only after it "
                      "has gone; set a longer `ebbtide/sleep` only if the other pods can serve "
                      "its clients meanwhile.",
                      when));
    case Symptom::kept_caller:
      return say(
          "caller_never_leaves",
          fmt::format("The caller {} never left its kept connection{}; have the server close "
                      "such connections during a stop, set `ebbtide/preset: graceful` if it "
                      "does so after its signal, or sleep longer if that caller is a balancer.",
                      kept_caller_, when));
    case Symptom::cut_by_server:
      return say("requests_cut",
                 fmt::format("The server ended with requests or transactions running{}; find out "
                             "why with `ebbtide rehearse`.",
                             when));
    case Symptom::traffic_unseen:
      return say("traffic_unseen",
                 fmt::format("The traffic could not be seen{}; keep the sleep.", when));
    default:
      return std::nullopt;
  }
}

std::optional<Recommendation> Evidence::mend_a_fault() const {
  for (std::size_t i = 0; i < symptoms_.size(); ++i) {
    const auto [count, last_seen] = symptoms_.at(i);
    auto remedy = count > 0 ? remedy_for(static_cast<Symptom>(i)) : std::nullopt;
    if (!remedy) continue;
    // Most remedies, such as a new replica or a change to the server, are no setting in the lines.
    if (last_seen < last() && !remedy->advice.sleep) {
      remedy->advice.text +=
          fmt::format(" It was last seen at {}; if it is mended, give a later `--since`.",
                      kube::format_timestamp(last_seen));
    }
    return remedy;
  }
  return std::nullopt;
}

std::optional<Recommendation> Evidence::spare_a_worker() const {
  if (like_a_worker_ < stops_ || contains(latest_.setup.preset, "worker")) return std::nullopt;
  const auto text =
      fmt::format("Its ports are for metrics and probes, and no client called{}; if it is a worker",
                  in_stops(stops_));
  const Annotation preset{"ebbtide/preset", "worker"};
  // A pod with no sleep today loses nothing by that preset, so it needs no further proof.
  if (latest_.message && latest_.message->observed && sleep() == 0s) {
    return Recommendation{{"worker", text + ", `ebbtide/preset: worker` spares it the sleep."},
                          {preset}};
  }
  if (sleep() <= 0s || stops_ < enough_stops || latest_needs_.back() > 0s) return std::nullopt;
  // The preset skips only the default sleep, and not that of an old hook or of the namespace.
  auto spared = set_sleep({"worker",
                           text + " that finishes its jobs after its signal, `ebbtide/preset: "
                                  "worker` and `ebbtide/sleep: 0s` spare it the sleep.",
                           0s});
  spared.annotations.push_back(preset);
  return spared;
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
  if (auto spared = spare_a_worker()) return std::move(*spared);
  auto fitting = fit_the_sleep();
  if (fitting.advice.sleep) return fitting;
  if (unsure_ > 0) {
    return say("unsure",
               fmt::format("The verdict was unsure ({}){}; the pods' logs have the details.",
                           doubts_, in_stops(unsure_)));
  }
  if (const auto some = seen(Symptom::bad_exit).count; some > 0) {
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
