#include "ebbtide/cluster/stops/coverage.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include <fmt/core.h>

namespace ebbtide::stops {
namespace {

using kube::format_timestamp;

std::string between(kube::Timestamp from, kube::Timestamp to) {
  return fmt::format("from {} to {}", format_timestamp(from), format_timestamp(to));
}

}  // namespace

void Coverage::add(const WatchLine& line) {
  const auto& ours = scope_.namespace_name;
  const auto& theirs = line.stop ? line.stop->namespace_name : line.namespace_name;
  const bool in_scope =
      line.time >= scope_.since && (ours.empty() || theirs.empty() || theirs == ours);
  if (in_scope) {
    first_ = std::min(first_.value_or(line.time), line.time);
    last_ = std::max(last_, {line.time});
  }
  if (!line.series.empty()) {
    auto& series = series_[line.series];
    if (!line.stop) {
      series.namespace_name = line.namespace_name;
      series.selector = line.selector;
    }
    series.marks.push_back({line.number, line.time, line.since.value_or(line.time), line.kind});
  } else if (in_scope) {
    has_unnumbered_ = true;
    if (!line.since) return;
    auto gap = between(*line.since, line.time);
    if (std::ranges::count(unnumbered_gaps_, gap) == 0) unnumbered_gaps_.push_back(std::move(gap));
  }
}

void Coverage::add_stretches(const Series& series, std::vector<Stretch>& stretches) {
  auto marks = series.marks;
  std::ranges::sort(marks, {}, [](const Mark& mark) {
    return std::tuple{mark.number, mark.kind == LineKind::heartbeat, mark.time};
  });
  const Mark* previous = nullptr;
  for (const auto& mark : marks) {
    const bool is_heartbeat = mark.kind == LineKind::heartbeat;
    if (previous != nullptr && mark.number == previous->number && !is_heartbeat) continue;
    const bool follows =
        previous != nullptr && mark.number == previous->number + (is_heartbeat ? 0 : 1);
    previous = &mark;
    if (follows && mark.kind == LineKind::gap) stretches.back().to = mark.since;
    if (!follows || mark.kind == LineKind::gap) {
      stretches.push_back({&series, mark.time, mark.time, mark.number == 1 && !is_heartbeat});
    }
    auto& stretch = stretches.back();
    // A watcher that starts in the middle of a series has yet to catch up.
    const bool is_restart = mark.kind == LineKind::start && mark.number > 1;
    if (mark.kind == LineKind::pause || is_restart) stretch.paused = true;
    if (mark.kind == LineKind::resume || is_heartbeat) stretch.paused = false;
    if (!stretch.paused) stretch.to = std::max(stretch.to, mark.time);
    stretch.ended = mark.kind == LineKind::end;
  }
}

void Coverage::find_gaps(std::vector<Stretch> stretches, std::vector<std::string>& gaps) const {
  // Those that begin together stay in the order of their numbers.
  std::ranges::stable_sort(stretches, {}, &Stretch::from);
  const Stretch* furthest = nullptr;
  for (const auto& next : stretches) {
    const bool is_early = next.from < scope_.since || (next.has_start && next.from == scope_.since);
    if (furthest == nullptr) {
      if (scope_.since ? !is_early : !next.has_start) {
        gaps.push_back("before " + format_timestamp(next.from));
      }
    } else if (!is_early && (next.series == furthest->series || next.from >= furthest->to)) {
      gaps.push_back(between(furthest->to, next.from));
    }
    if (furthest == nullptr || next.series == furthest->series || next.to >= furthest->to) {
      furthest = &next;
    }
  }
  if (furthest == nullptr) return;
  const bool reaches_end = furthest->ended ? !scope_.since : furthest->to >= scope_.until;
  if (furthest->paused || !reaches_end) gaps.push_back("after " + format_timestamp(furthest->to));
}

std::vector<std::string> Coverage::gaps() const {
  // One watcher can stand in for another only if it watches all the other's pods.
  const auto& ours = scope_.namespace_name;
  std::set<std::pair<std::string, std::string>> watched;
  for (const auto& [name, series] : series_) {
    watched.emplace(ours.empty() ? series.namespace_name : ours, series.selector);
  }
  auto gaps = unnumbered_gaps_;
  for (const auto& [namespace_name, selector] : watched) {
    std::vector<Stretch> stretches;
    for (const auto& [name, series] : series_) {
      const bool covers =
          (series.namespace_name.empty() || series.namespace_name == namespace_name) &&
          (series.selector.empty() || series.selector == selector);
      if (covers) add_stretches(series, stretches);
    }
    find_gaps(std::move(stretches), gaps);
  }
  return gaps;
}

}  // namespace ebbtide::stops
