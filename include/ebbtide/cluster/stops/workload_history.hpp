#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ebbtide/cluster/stops/evidence.hpp"

namespace ebbtide::stops {

/// The sum of one workload's stops, which may come in any order.
class WorkloadHistory {
 public:
  void add(const Stop& stop);

  std::uint64_t stops() const { return stops_; }
  const EndingCounts& results() const { return results_; }
  /// How many of the `clean` results have only an exit status of 0 behind them, and no verdict.
  std::uint64_t unverified() const { return unverified_; }
  std::uint64_t requests_cut() const { return requests_cut_; }
  std::optional<Duration> median_duration() const;
  std::optional<Duration> longest_duration() const;
  /// The requests in each second after the stop request, summed over the deleted pods.
  const std::vector<std::uint64_t>& arrivals() const { return arrivals_; }
  /// What the policy said of the latest pod.
  const std::string& status() const { return status_; }

  /// The deleted pods that had the settings of the latest one. Null if no pod was deleted.
  const Evidence* current() const;
  Recommendation recommend() const;

 private:
  std::uint64_t stops_ = 0;
  EndingCounts results_;
  std::uint64_t unverified_ = 0;
  std::uint64_t requests_cut_ = 0;
  std::vector<Duration> durations_;
  std::vector<std::uint64_t> arrivals_;
  kube::Timestamp latest_;
  std::string status_;
  std::map<std::string, Evidence> by_settings_;
  /// The latest KILL of a pod that left no verdict, and so did not tell its settings.
  std::optional<kube::Timestamp> silent_kill_;
  Duration silent_kill_grace_{};  ///< The longest grace period of such a pod.
  /// The latest stop whose message had a verdict, but had lost its measurements and settings.
  std::optional<kube::Timestamp> cut_message_;
};

}  // namespace ebbtide::stops
