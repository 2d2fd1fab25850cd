#include "ebbtide/core/arrival_log.hpp"

#include <algorithm>
#include <cmath>

namespace ebbtide {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr Duration resolution = 10ms;
constexpr Duration memory = 20s;

/// The chance that traffic which goes on for `exposure` has a gap as long as the quiet window.
constexpr double risk = 0.002;
constexpr Seconds exposure = 7s;

/// A shorter run of arrivals may be a single burst, such as one page with its images.
constexpr Duration shortest_watched_run = 500ms;
constexpr Duration shortest_recalled_run = 1s;

/// Traffic that ended this long before the drain began did not end because of the stop.
constexpr Duration latest_start = 3s;

/// A run of consecutive gaps between arrivals.
class Gaps {
 public:
  void add(Seconds gap) {
    sum_ += gap.count();
    squares_ += gap.count() * gap.count();
  }

  Seconds span() const { return Seconds{sum_}; }

  Duration quiet_window() const {
    // For arrivals that are random and independent, this is their plain rate. But it weighs each
    // gap by its length, so the short gaps within a burst add nothing, and a burst counts once.
    const double rate = 2 * sum_ / squares_;
    // With the rate known, the window would be ln(odds) / rate. This form allows for the rate
    // being an estimate: it is far longer after a few gaps, and tends to that after many.
    const double odds = std::max(rate * exposure.count(), 1.0) / risk;
    const double window = sum_ * (std::pow(odds, 1 / (rate * sum_)) - 1);
    return std::chrono::duration_cast<Duration>(std::min(Seconds{window}, Seconds{1h}));
  }

 private:
  double sum_ = 0;
  double squares_ = 0;
};

}  // namespace

void ArrivalLog::note(Duration when, const Address& peer) {
  if (!arrivals_.empty() && when < arrivals_.back().when - memory) return;
  const auto slot = std::chrono::floor<std::chrono::duration<Duration::rep, std::centi>>(when);
  const auto place = std::ranges::lower_bound(arrivals_, Duration{slot}, {}, &Arrival::when);
  if (place != arrivals_.end() && place->when < slot + resolution) {
    place->when = std::max(place->when, when);
    return;
  }
  arrivals_.insert(place, {when, peer});
  const auto oldest = arrivals_.back().when - memory;
  arrivals_.erase(arrivals_.begin(),
                  std::ranges::lower_bound(arrivals_, oldest, {}, &Arrival::when));
}

std::optional<Duration> ArrivalLog::last() const {
  return arrivals_.empty() ? std::nullopt : std::optional{arrivals_.back().when};
}

std::optional<Duration> ArrivalLog::quiet_window(Duration watched_since,
                                                 const AverageRate& average) const {
  if (arrivals_.empty() || arrivals_.back().when < watched_since - latest_start) {
    return std::nullopt;
  }
  std::optional<Duration> shortest;
  const auto consider = [&](const Gaps& run, Duration least_span) {
    if (run.span() < least_span) return;
    shortest = std::min(run.quiet_window(), shortest.value_or(Duration::max()));
  };

  // Every gap that was watched counts, and so does the silence before the first arrival.
  Gaps run;
  auto arrival = arrivals_.rbegin();
  for (; arrival + 1 != arrivals_.rend() && arrival[1].when >= watched_since; ++arrival) {
    run.add(arrival->when - arrival[1].when);
  }
  if (arrival->when >= watched_since) {
    Gaps watched = run;
    watched.add(arrival->when - std::max(watched_since, arrivals_.back().when - memory));
    consider(watched, shortest_watched_run);
  }
  // The earlier record has holes that look like gaps, so it is used only as far back as it helps.
  for (; arrival + 1 != arrivals_.rend(); ++arrival) {
    run.add(arrival->when - arrival[1].when);
    consider(run, shortest_recalled_run);
  }
  return agrees_with(average, watched_since) ? 0s : shortest;
}

/// Whether the average shows dense traffic, and the few arrivals that were seen bear it out. On its
/// own, an average says nothing about bursts, or about a server that was busy by day and is quiet
/// at night.
bool ArrivalLog::agrees_with(const AverageRate& average, Duration watched_since) const {
  constexpr double dense = 15;
  const auto last = arrivals_.back().when;
  if (average.per_second < dense || std::chrono::abs(last - watched_since) > shortest_watched_run) {
    return false;
  }
  const auto longest_gap = std::max<Seconds>(Seconds{6 / average.per_second}, 60ms);
  auto seen = 1;
  auto first = arrivals_.rbegin();
  for (; first + 1 != arrivals_.rend() && first->when - first[1].when <= longest_gap; ++first) {
    ++seen;
  }
  const double expected = average.per_second * Seconds{last - first->when}.count();
  const bool is_burst = seen > 2 * expected + 4;
  const bool average_is_recent = average.over <= 5min;
  return first->when <= watched_since + longest_gap && !is_burst && (seen > 1 || average_is_recent);
}

std::optional<Address> ArrivalLog::regular_peer() const {
  // A connection and its first request may fall into neighbouring slots.
  constexpr Duration same_visit = 50ms;
  constexpr std::size_t visits_needed = 3;
  std::vector<Duration> visits;
  for (auto arrival = arrivals_.rbegin(); arrival != arrivals_.rend(); ++arrival) {
    if (arrival->peer != arrivals_.back().peer || arrival->peer.is_any()) return std::nullopt;
    if (!visits.empty() && visits.back() - arrival->when < same_visit) continue;
    visits.push_back(arrival->when);
    if (visits.size() < visits_needed) continue;
    const auto later = visits[0] - visits[1];
    const auto earlier = visits[1] - visits[2];
    const bool even = std::chrono::abs(later - earlier) < later / 4 && later > 3 * same_visit;
    return even ? std::optional{arrival->peer} : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace ebbtide
