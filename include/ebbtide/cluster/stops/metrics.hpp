#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "ebbtide/cluster/stops/stop.hpp"

namespace ebbtide::stops {

/// The state of the watcher itself.
struct WatchHealth {
  bool watching = false;  ///< And able to write its record.
  std::uint64_t pods = 0;
  std::uint64_t gaps = 0;
};

/// The counters of /metrics. Their labels are bounded: bare pods and Jobs are counted by their kind
/// alone, and workloads beyond `most_workloads` as `other`. A workload that has had no stop for an
/// hour gives up its place to a new one.
class Metrics {
 public:
  static constexpr std::size_t most_workloads = 500;

  void add(const Stop& stop);
  /// Takes a stop that an earlier watcher counted, and which may never have been scraped. It only
  /// sets the time of the latest fault.
  void recall(const Stop& stop);
  /// In Prometheus's text format, without the last line feed.
  std::string page(const WatchHealth& health) const;

 private:
  struct Histogram {
    std::array<std::uint64_t, 10> buckets{};  ///< Cumulative; the last has no upper bound.
    double sum = 0;

    void add(Duration time);
    void write(std::string& page, std::string_view name, std::string_view labels) const;
  };
  struct Series {
    kube::Timestamp latest;
    EndingCounts results;
    std::uint64_t requests_cut = 0;
    std::uint64_t outlasting_sleep = 0;
    /// When it last had each of the faults that have an alert.
    std::array<std::optional<kube::Timestamp>, 3> faults;
    Histogram duration;
    Histogram traffic_ended;
  };

  Series& series_for(const Stop& stop);

  std::map<std::string, Series> series_;  ///< By their labels, as they are printed.
};

}  // namespace ebbtide::stops
