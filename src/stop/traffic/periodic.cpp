#include "ebbtide/stop/traffic/periodic.hpp"

#include <algorithm>
#include <ranges>
#include <vector>

#include "ebbtide/stop/engine/tuning.hpp"
#include "ebbtide/stop/traffic/gaps.hpp"

namespace ebbtide::traffic {
namespace {

/// In the order of time.
using Visits = std::vector<Visit*>;

/// Three visits are the fewest that can show even intervals.
constexpr std::size_t proof = 3;

Rhythm rhythm_of(const Visits& series) {
  return series.size() >= proof ? Rhythm::periodic : Rhythm::rare;
}

std::ptrdiff_t most_visits_of_a_probe(Duration from, Duration now) {
  return (now - from) / tuning::shortest_period;
}

/// A scraper keeps its connection and a probe does not, which tells them apart at one address.
bool same_caller(const Visit& one, const Visit& other) {
  return one.kept == other.kept && one.peer == other.peer;
}

/// Follows one caller back from its last two visits, for as long as it keeps to their interval.
Visits follow_back(const Visits& own, std::size_t previous) {
  const Duration period = own.back()->when - own[previous]->when;
  Visits series{own.back(), own[previous]};
  for (std::size_t i = previous; i-- > 0;) {
    const Duration error = series.back()->when - own[i]->when - period;
    const bool is_adjacent = own[i + 1] == series.back();
    const Duration tolerance = is_adjacent ? period / 10 : tuning::period_jitter;
    if (error > tolerance) break;
    if (error >= -tolerance) series.push_back(own[i]);
  }
  return series;
}

/// The visits that may be one periodic caller's, given that the last of `visits` is its latest.
Visits series_of_last(const Visits& visits, Duration from, Duration now) {
  Visits own;
  for (Visit* const visit : visits) {
    if (same_caller(*visit, *visits.back())) own.push_back(visit);
  }
  const Duration last = own.back()->when;
  Visits longest{own.back()};
  for (std::size_t previous = own.size() - 1; previous-- > 0;) {
    const Duration period = last - own[previous]->when;
    // With a shorter period it would have come again by now.
    if (period < tuning::shortest_period || last + period + period / 10 < now) continue;
    auto series = follow_back(own, previous);
    // Among other visits, a few even intervals are easy to find. So a series must go back to the
    // start of the watch, unless it has been alone for three periods.
    const bool is_alone = series.size() > proof && series[proof] == own[own.size() - 1 - proof];
    const bool is_whole = series.back()->when - period < from + period / 10;
    if ((is_alone || is_whole) && series.size() > longest.size()) longest = std::move(series);
    if (is_whole) break;
  }
  return longest;
}

/// Whether one caller's series together come more often since `from` than two probes do, of which
/// one is slower. A client that calls every 200 ms would otherwise pass for five probes.
bool has_frequent_caller(const std::vector<Visits>& all, Duration from, Duration now) {
  const auto is_later = [&](const Visit* visit) { return visit->when > from; };
  return std::ranges::any_of(all, [&](const Visits& one) {
    std::ptrdiff_t repeats = 0;
    for (const auto& series : all) {
      if (!same_caller(*series.front(), *one.front())) continue;
      repeats += std::ranges::count_if(series | std::views::drop(1), is_later);
    }
    return repeats > most_visits_of_a_probe(from, now) * 3 / 2;
  });
}

/// Marks the last few series of `visits`, if they go on after all the rest has ended.
void mark_tail(Visits visits, Duration from, Duration now) {
  std::vector<Visits> taken;
  for (int number = 1; number <= tuning::most_lone_callers && !visits.empty(); ++number) {
    const Duration last = visits.back()->when;
    const auto series = series_of_last(visits, from, now);
    taken.push_back(series);
    std::erase_if(visits, [&](Visit* visit) { return std::ranges::count(series, visit) > 0; });
    Gaps rest{from};
    for (const Visit* const visit : visits) rest.add(visit->when);
    const Duration end_of_rest = visits.empty() ? from : visits.back()->when;
    // The more series it takes to explain the tail, the longer the silence before it must be.
    const bool has_ended = visits.empty()
                               ? number <= tuning::most_series_sharing
                               : last - end_of_rest >= rest.ending_silence() * (number + 1) / 2;
    if (!has_ended || has_frequent_caller(taken, end_of_rest, now)) continue;
    for (auto tail : taken) {
      // Dense traffic has a visit for any interval, so only those after its end prove one.
      if (!visits.empty()) {
        std::erase_if(tail, [&](const Visit* visit) { return visit->when <= end_of_rest; });
      }
      for (Visit* const visit : tail) visit->rhythm = rhythm_of(tail);
    }
  }
}

}  // namespace

void mark_periodic(std::span<Visit> visits, Duration from, Duration now) {
  Visits rest;
  for (Visit& visit : visits) {
    visit.rhythm = Rhythm::traffic;
    if (visit.may_be_probe) rest.push_back(&visit);
  }
  if (now < tuning::shortest_periodic_watch) return;

  // First come the callers that have an address to themselves.
  Visits unproven;
  int lone = 0;
  while (!rest.empty() && lone <= tuning::most_lone_callers) {
    Visits own;
    std::erase_if(rest, [&, first = rest.front()](Visit* visit) {
      if (same_caller(*visit, *first)) own.push_back(visit);
      return same_caller(*visit, *first);
    });
    if (series_of_last(own, from, now).size() < own.size()) continue;
    for (Visit* const visit : own) visit->rhythm = rhythm_of(own);
    if (own.size() >= proof) continue;
    ++lone;
    unproven.insert(unproven.end(), own.begin(), own.end());
  }
  // Where traffic comes from many addresses, an address does not set a caller apart. Nor does a
  // kept connection, if traffic from its address may have opened it.
  for (Visit* const visit : unproven) {
    const auto is_its_traffic = [&](const Visit& other) {
      return other.rhythm == Rhythm::traffic && other.peer == visit->peer;
    };
    if (lone > tuning::most_lone_callers ||
        (visit->kept && std::ranges::any_of(visits, is_its_traffic))) {
      visit->rhythm = Rhythm::traffic;
    }
  }

  rest.clear();
  for (Visit& visit : visits) {
    if (visit.may_be_probe && visit.rhythm == Rhythm::traffic) rest.push_back(&visit);
  }
  mark_tail(std::move(rest), from, now);

  // Callers that have proved nothing are traffic if together they come more often than any probe.
  const auto rare = std::ranges::count(visits, Rhythm::rare, &Visit::rhythm);
  if (rare > most_visits_of_a_probe(from, now)) {
    for (Visit& visit : visits) {
      if (visit.rhythm == Rhythm::rare) visit.rhythm = Rhythm::traffic;
    }
  }
}

}  // namespace ebbtide::traffic
