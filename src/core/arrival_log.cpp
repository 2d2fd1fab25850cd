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

/// A sample that happens to lack long gaps looks denser than its traffic is, and all the more so if
/// it is the best of several. These values are tuned with tests/simulation.
constexpr double trust_in_watched = 0.3;
constexpr double trust_in_recalled = 0.15;

/// A shorter run of arrivals may be a single burst, such as one page with its images.
constexpr Duration shortest_watched_run = 500ms;
constexpr Duration shortest_confirmed_run = 750ms;
constexpr Duration shortest_recalled_run = 1s;

/// From this many arrivals a second, a gap of one second is out of the question.
constexpr double dense = 15;

/// Traffic that ended this long before the drain began did not end because of the stop.
constexpr Duration latest_start = 3s;

/// A run of consecutive gaps between arrivals.
class Gaps {
 public:
  void add(Seconds gap) {
    const double length = gap.count();
    sum_ += length;
    squares_ += length * length;
    cubes_ += length * length * length;
  }

  Seconds span() const { return Seconds{sum_}; }

  /// In seconds. For arrivals that are random and independent, this is the plain mean. But it
  /// weighs each gap by its length, so the short gaps within a burst add nothing.
  double mean_gap() const { return cubes_ / (3 * squares_); }

  /// `trust` is the share of the gaps that are taken as independent evidence.
  Duration quiet_window(double trust) const {
    const double mean = mean_gap();
    const double number = squares_ / (2 * mean * mean);
    // With the mean known, the window would be mean * ln(odds). This form allows for its being an
    // estimate: it is far longer after a few gaps, and tends to that after many.
    const double odds = std::max(exposure.count() * number / sum_, 1.0) / risk;
    const double evidence = number * trust;
    const double window = mean * evidence * (std::pow(odds, 1 / evidence) - 1);
    return std::chrono::duration_cast<Duration>(std::min(Seconds{window}, Seconds{1h}));
  }

 private:
  double sum_ = 0;
  double squares_ = 0;
  double cubes_ = 0;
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
  const auto consider = [&](Duration window) {
    shortest = std::min(window, shortest.value_or(window));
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
    // An average from the kernel's counters, where it agrees, removes the doubt about the estimate.
    // The longer the run, the more closely it must agree.
    const double tolerance = 1.3 + 1 / std::sqrt(watched.span().count());
    const bool is_confirmed = average.per_second >= dense &&
                              watched.span() >= shortest_confirmed_run &&
                              watched.mean_gap() * average.per_second < tolerance;
    if (is_confirmed) return 0s;
    if (watched.span() >= shortest_watched_run) consider(watched.quiet_window(trust_in_watched));
  }
  // The earlier record has holes that look like gaps, so it is used only as far back as it helps.
  for (Seconds least = shortest_recalled_run; arrival + 1 != arrivals_.rend(); ++arrival) {
    run.add(arrival->when - arrival[1].when);
    const bool is_all = arrival + 2 == arrivals_.rend();
    if (run.span() < (is_all ? Seconds{shortest_recalled_run} : least)) continue;
    consider(run.quiet_window(trust_in_recalled));
    least = run.span() * 2;
  }
  return agrees_with(average, watched_since) ? 0s : shortest;
}

/// Whether the average shows dense traffic, and the few arrivals that were seen bear it out. On its
/// own, an average says nothing about bursts, or about a server that was busy by day and is quiet
/// at night.
bool ArrivalLog::agrees_with(const AverageRate& average, Duration watched_since) const {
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
  // One client's connection and its request may have been noted apart.
  const bool are_several = last - first->when >= 3 * resolution;
  // Two after a long gap are as likely to be chance.
  const bool is_chance = seen == 2 && first + 1 != arrivals_.rend();
  return first->when <= watched_since + longest_gap && are_several && !is_burst && !is_chance;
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
