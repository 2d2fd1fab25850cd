#include "ebbtide/stop/traffic/callers.hpp"

#include <algorithm>

#include "ebbtide/stop/engine/tuning.hpp"

namespace ebbtide::traffic {
namespace {

/// This keeps a summary within the kubelet's limit for a termination message.
constexpr std::size_t most_seconds = 120;
constexpr std::size_t most_callers = 64;

void raise(std::optional<Duration>& latest, Duration when) {
  latest = std::max(latest.value_or(when), when);
}

void count(Arrivals& arrivals, Duration when, Count requests) {
  const auto second = static_cast<std::size_t>(std::max(when, Duration{}) / 1s);
  auto& counts = arrivals.per_second;
  counts.resize(std::clamp(second + 1, counts.size(), most_seconds));
  if (second < most_seconds) counts[second] += requests;
}

bool is_same_caller(const Caller& one, const Caller& other) {
  return one.peer == other.peer && one.port == other.port && one.kept == other.kept &&
         one.periodic == other.periodic;
}

/// Makes one entry of all those that `caller` has.
void join_entries(std::vector<Caller>& entries, Caller caller) {
  caller.count = 0;
  std::erase_if(entries, [&](const Caller& entry) {
    if (!is_same_caller(entry, caller)) return false;
    caller.count += entry.count;
    caller.first = std::min(caller.first, entry.first);
    caller.last = std::max(caller.last, entry.last);
    caller.answered = std::max(caller.answered, entry.answered);
    return true;
  });
  entries.push_back(caller);
}

/// Takes the visits in order. Clients can share an address with probes, and the report can tell
/// them apart only by their times. So a caller has one entry up to its last calls that came too
/// close together to be probes, and one entry for each later call.
void add_to(CallerRecord& record, const Visit& visit) {
  const Duration last = std::max(visit.last_request, Duration{});
  const Caller call{.peer = visit.peer,
                    .port = visit.port,
                    .kept = visit.kept,
                    .periodic = visit.rhythm == Rhythm::periodic,
                    .count = visit.requests,
                    .first = std::max(visit.when, Duration{}),
                    .last = last,
                    .answered = std::max(last, visit.last_answer)};
  auto& entries = record.callers;
  const auto found = std::find_if(entries.rbegin(), entries.rend(),
                                  [&](const Caller& entry) { return is_same_caller(entry, call); });
  const Duration silence = found == entries.rend() ? Duration::max() : call.first - found->last;
  if (call.periodic || silence < tuning::shortest_silence) {
    entries.push_back(call);
    join_entries(entries, call);
  } else {
    // One of two calls this close together was a client's, but the later one may be a probe.
    if (silence < tuning::shortest_period) join_entries(entries, *found);
    entries.push_back(call);
  }
  if (entries.size() <= most_callers) return;
  entries.erase(std::ranges::min_element(entries, {}, &Caller::answered));
  ++record.omitted;
}

}  // namespace

void Callers::Totals::add(const Visit& visit) {
  const bool is_periodic = visit.rhythm == Rhythm::periodic;
  arrivals.has_periodic |= is_periodic;
  if (visit.rhythm != Rhythm::traffic) ++arrivals.set_aside;
  // A probe is answered at once, so a long wait for an answer is worth knowing of any caller.
  if (!is_periodic || visit.last_answer - visit.when > tuning::shortest_period) {
    raise(arrivals.last_answer, visit.last_answer);
  }
  if (is_periodic) return;
  count(arrivals, visit.when, visit.requests);
  raise(arrivals.last_call, visit.last_request);
  if (visit.rhythm == Rhythm::rare) return;
  gaps.add(visit.when);
  raise(arrivals.last_request, visit.last_request);
  if (!visit.kept) raise(arrivals.last_connection, visit.when);
}

void Callers::note(const Visit& visit) {
  visits_.insert(std::ranges::upper_bound(visits_, visit.when, {}, &Visit::when), visit);
  if (visits_.size() < tuning::visits_remembered) return;
  mark_periodic(visits_, from_, visits_.back().when);
  const auto middle = visits_.begin() + std::ssize(visits_) / 2;
  std::for_each(visits_.begin(), middle, [this](const Visit& old) {
    older_.add(old);
    add_to(older_callers_, old);
  });
  from_ = middle->when;
  visits_.erase(visits_.begin(), middle);
}

void Callers::note_more(std::uint64_t connection, Duration when) {
  if (Visit* const visit = latest_on(connection)) {
    visit->last_request = when;
  } else {
    raise(older_.arrivals.last_request, when);
    raise(older_.arrivals.last_call, when);
  }
}

void Callers::note_answer(std::uint64_t connection, Duration when) {
  Visit* const visit = latest_on(connection);
  if (visit == nullptr) return raise(older_.arrivals.last_answer, when);
  visit->last_answer = when;
}

Arrivals Callers::measure(Duration now) {
  if (!visits_.empty()) now = std::max(now, visits_.back().when);
  mark_periodic(visits_, from_, now);
  Totals totals = older_;
  for (const auto& visit : visits_) totals.add(visit);
  Arrivals arrivals = std::move(totals.arrivals);
  count(arrivals, now, 0);  // The last seconds are listed even if nothing came in them.
  arrivals.ending_silence = totals.gaps.ending_silence();
  return arrivals;
}

Rhythm Callers::rhythm_on(std::uint64_t connection) const {
  const auto found =
      std::ranges::find(visits_.rbegin(), visits_.rend(), connection, &Visit::connection);
  return found != visits_.rend() ? found->rhythm : Rhythm::traffic;
}

Visit* Callers::latest_on(std::uint64_t connection) {
  const auto found =
      std::ranges::find(visits_.rbegin(), visits_.rend(), connection, &Visit::connection);
  return found != visits_.rend() ? &*found : nullptr;
}

CallerRecord Callers::record() const {
  CallerRecord record = older_callers_;
  for (const auto& visit : visits_) add_to(record, visit);
  std::ranges::sort(record.callers, std::greater{}, &Caller::answered);
  return record;
}

}  // namespace ebbtide::traffic
