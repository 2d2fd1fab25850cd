#include "ebbtide/cluster/stops/metrics.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "ebbtide/base/core/escape.hpp"
#include "ebbtide/base/core/text.hpp"
#include "ebbtide/cluster/stops/replay.hpp"

namespace ebbtide::stops {
namespace {

constexpr std::array<Duration, 9> bounds{500ms, 1s, 2s, 5s, 10s, 15s, 30s, 60s, 300s};

constexpr std::array<std::string_view, 3> fault_names{"lost", "killed", "outlasted_sleep"};

bool outlasted_its_sleep(const Stop& stop) {
  // The traffic of an only replica has nowhere to go, so it outlasts any sleep.
  if (!stop.message || !stop.was_withdrawn() || stop.message->sleep <= 0s || stop.siblings == 0U) {
    return false;
  }
  const auto demand = replay(stop);
  const bool waited_to_be_dismissed =
      demand.kept_caller && demand.cut_off && stop.dismisses_clients();
  return demand.outlasted_sleep && !waited_to_be_dismissed;
}

std::string label_value(std::string_view text) {
  std::string quoted;
  for (const char c : escape(text)) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted;
}

std::string labels_for(std::string_view namespace_name, std::string_view workload) {
  return fmt::format(R"(namespace="{}",workload="{}")", label_value(namespace_name),
                     label_value(workload));
}

}  // namespace

void Metrics::Histogram::add(Duration time) {
  for (std::size_t i = 0; i < buckets.size(); ++i) {
    if (i == bounds.size() || time <= bounds.at(i)) ++buckets.at(i);
  }
  sum += to_seconds(time);
}

void Metrics::Histogram::write(std::string& page, std::string_view name,
                               std::string_view labels) const {
  for (std::size_t i = 0; i < buckets.size(); ++i) {
    const auto bound = i < bounds.size() ? fmt::format("{}", to_seconds(bounds.at(i))) : "+Inf";
    page += fmt::format("{}_bucket{{{},le=\"{}\"}} {}\n", name, labels, bound, buckets.at(i));
  }
  page +=
      fmt::format("{0}_sum{{{1}}} {2}\n{0}_count{{{1}}} {3}\n", name, labels, sum, buckets.back());
}

Metrics::Series& Metrics::series_for(const Stop& stop) {
  const auto kind = cut(stop.workload, '/').first;
  auto labels =
      labels_for(stop.namespace_name, kind == "pod" || kind == "job" ? kind : stop.workload);
  if (series_.size() >= most_workloads && !series_.contains(labels)) {
    const auto idlest = std::ranges::min_element(
        series_, {}, [](const auto& entry) { return entry.second.latest; });
    if (idlest->second.latest + 1h <= stop.time) {
      series_.erase(idlest);
    } else {
      labels = labels_for("", "other");
    }
  }
  auto& series = series_[labels];
  series.latest = stop.time;
  return series;
}

void Metrics::recall(const Stop& stop) {
  const std::array had{stop.result == PodEnding::lost, stop.result == PodEnding::killed,
                       outlasted_its_sleep(stop)};
  for (std::size_t i = 0; i < fault_names.size(); ++i) {
    if (had.at(i)) series_for(stop).faults.at(i) = stop.time;
  }
}

void Metrics::add(const Stop& stop) {
  recall(stop);
  auto& series = series_for(stop);
  ++series.results[stop.result];
  if (const auto time = stop.best_duration()) series.duration.add(*time);
  if (!stop.message) return;
  series.requests_cut += stop.message->requests_cut;
  if (!stop.was_withdrawn()) return;
  if (const auto last_call = replay(stop).last_call) series.traffic_ended.add(*last_call);
  if (outlasted_its_sleep(stop)) ++series.outlasting_sleep;
}

std::string Metrics::page(const WatchHealth& health) const {
  std::string page;
  std::string_view name;
  const auto begin = [&](std::string_view family, std::string_view type, std::string_view help) {
    name = family;
    page += fmt::format("# HELP {0} {2}\n# TYPE {0} {1}\n", name, type, help);
  };
  begin("ebbtide_stops_total", "counter", "Pods that stopped, and containers that were restarted.");
  for (const auto& [labels, series] : series_) {
    for (const auto result : all_endings) {
      page += fmt::format("{}{{{},result=\"{}\"}} {}\n", name, labels, to_string(result),
                          series.results[result]);
    }
  }
  begin("ebbtide_requests_cut_total", "counter", "Requests that a stop cut off.");
  for (const auto& [labels, series] : series_) {
    page += fmt::format("{}{{{}}} {}\n", name, labels, series.requests_cut);
  }
  begin("ebbtide_stops_outlasting_sleep_total", "counter",
        "Stops whose traffic outlasted the sleep.");
  for (const auto& [labels, series] : series_) {
    page += fmt::format("{}{{{}}} {}\n", name, labels, series.outlasting_sleep);
  }
  begin("ebbtide_last_fault_timestamp_seconds", "gauge", "When a stop last had this fault.");
  for (const auto& [labels, series] : series_) {
    for (std::size_t i = 0; i < fault_names.size(); ++i) {
      const auto& time = series.faults.at(i);
      if (!time) continue;
      page += fmt::format("{}{{{},fault=\"{}\"}} {}\n", name, labels, fault_names.at(i),
                          time->time_since_epoch() / 1s);
    }
  }
  begin("ebbtide_stop_duration_seconds", "histogram", "From the stop request to the last exit.");
  for (const auto& [labels, series] : series_) series.duration.write(page, name, labels);
  begin("ebbtide_traffic_ended_seconds", "histogram", "From the stop request to the last request.");
  for (const auto& [labels, series] : series_) series.traffic_ended.write(page, name, labels);

  begin("ebbtide_watch_up", "gauge", "Whether stops are being watched and recorded.");
  page += fmt::format("{} {}\n", name, health.watching ? 1 : 0);
  begin("ebbtide_watch_gaps_total", "counter", "Times that the watch may have missed stops.");
  page += fmt::format("{} {}\n", name, health.gaps);
  begin("ebbtide_watched_pods", "gauge", "The pods that are being watched.");
  return page + fmt::format("{} {}", name, health.pods);
}

}  // namespace ebbtide::stops
