#include "ebbtide/cluster/stops/workload_history.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace ebbtide::stops {
namespace {

constexpr std::size_t most_settings = 16;

/// Equal for stops whose measurements can be compared, and empty for one with no verdict.
std::string settings_of(const Stop& stop) {
  if (!stop.message) return "";
  const auto shortest = stop.message->sleep.value_or(-1s);
  auto key = fmt::format("{} {} {}", stop.message->observed, stop.setup.preset, shortest.count());
  for (const auto& container : stop.containers) {
    if (container.sleep > shortest) key += fmt::format(" {}", container.sleep->count());
  }
  return key;
}

kube::Timestamp last_stop(const std::pair<const std::string, Evidence>& entry) {
  return entry.second.last();
}

}  // namespace

void WorkloadHistory::add(const Stop& stop) {
  ++stops_;
  ++results_[stop.result];
  if (stop.result == PodEnding::clean && stop.is_unverified()) ++unverified_;
  if (stop.duration) durations_.push_back(*stop.duration);
  if (stop.message) requests_cut_ += stop.message->requests_cut;
  if (stop.time >= latest_) {
    latest_ = stop.time;
    status_ = stop.setup.status;
  }
  const bool end_was_seen =
      stop.result != PodEnding::unseen && stop.result != PodEnding::not_running;
  if (!stop.was_withdrawn() || (!stop.message && !end_was_seen)) return;

  by_settings_[settings_of(stop)].add(stop);
  if (by_settings_.size() > most_settings) {
    by_settings_.erase(std::ranges::min_element(by_settings_, {}, last_stop));
  }
  if (!stop.message) {
    if (stop.result != PodEnding::killed) return;
    silent_kill_ = std::max(silent_kill_, {stop.time});
    silent_kill_grace_ = std::max(silent_kill_grace_, stop.grace_period.value_or(Duration::max()));
    return;
  }
  if (!stop.message->sleep) cut_message_ = std::max(cut_message_, {stop.time});
  const auto& more = stop.message->arrivals;
  arrivals_.resize(std::max(arrivals_.size(), more.size()));
  for (std::size_t second = 0; second < more.size(); ++second) arrivals_[second] += more[second];
}

std::optional<Duration> WorkloadHistory::median_duration() const {
  if (durations_.empty()) return std::nullopt;
  auto sorted = durations_;
  std::ranges::sort(sorted);
  return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

std::optional<Duration> WorkloadHistory::longest_duration() const {
  if (durations_.empty()) return std::nullopt;
  return std::ranges::max(durations_);
}

const Evidence* WorkloadHistory::current() const {
  const Evidence* latest = nullptr;
  for (const auto& [settings, evidence] : by_settings_) {
    if (latest == nullptr || evidence.last() >= latest->last()) latest = &evidence;
  }
  return latest;
}

Recommendation WorkloadHistory::recommend() const {
  const auto* const evidence = current();
  if (evidence == nullptr) {
    return {{"unmeasured",
             "No deleted pod was seen to stop, so there is no advice on its sleep; the events of "
             "its pods tell why a container was restarted."}};
  }
  if (by_settings_.size() > 1 && silent_kill_ >= evidence->first() &&
      evidence->grace_period() <= silent_kill_grace_) {
    return {report::advise_more_grace(" in a stop that left no verdict")};
  }
  auto recommendation = evidence->recommend();
  const auto& advised = recommendation.advice.sleep;
  // The kubelet cuts the longest messages, which are those of the stops with the most callers.
  if (advised && advised < evidence->sleep() && cut_message_ >= evidence->first()) {
    return {{"traffic_unseen",
             "A stop's termination message had lost its measurements, as can happen in a pod with "
             "more than six containers; keep the sleep."}};
  }
  return recommendation;
}

}  // namespace ebbtide::stops
