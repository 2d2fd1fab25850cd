#include "ebbtide/cluster/stops/caller_roles.hpp"

#include <algorithm>
#include <span>

#include "ebbtide/base/core/text.hpp"

namespace ebbtide::stops {
namespace {

/// How early or late a probe may be. The containers of a pod may also begin to count their times
/// this far apart, since the kubelet starts their hooks one by one.
constexpr Duration jitter = 500ms;
/// Scrapers come this often at most.
constexpr Duration shortest_scrape_period = 5s;
/// A call that follows this much silence is not the end of the traffic before it.
constexpr Duration straggler_silence = 1s;

Duration first_call(const RecordedCaller& caller) { return caller.first.value_or(0s); }
Duration last_call(const RecordedCaller& caller) { return caller.last.value_or(0s); }

/// How many calls at intervals of `period` fit into `span`.
std::uint64_t calls_in(Duration span, Duration period) {
  return 1 + (std::max<Duration>(span, 0s) + jitter) / std::max<Duration>(period, 1s);
}

std::uint64_t calls_in(Duration span, std::span<const Duration> periods) {
  std::uint64_t calls = 0;
  for (const auto period : periods) calls += calls_in(span, period);
  return calls;
}

bool is_from_kubelet(const Stop& stop, const RecordedCaller& caller) {
  return !caller.kept && caller.name.starts_with("node/") && caller.name.substr(5) == stop.node;
}

/// The periods of the readiness probes that could be among this caller's calls.
std::vector<Duration> probes_among(const Stop& stop, const RecordedCaller& caller) {
  const auto& message = stop.message.value();
  const bool saw_kubelet = std::ranges::any_of(
      message.callers, [&](const RecordedCaller& other) { return is_from_kubelet(stop, other); });
  std::vector<Duration> periods;
  for (const auto& port : stop.setup.ports) {
    if (!port.probe_period) continue;
    // A probe comes from inside the pod if it is a command, or if a mesh's proxy passes it on. One
    // that was due during the sleep, and did not come from the kubelet, must have come that way.
    const bool came_inside = !saw_kubelet && port.probe_period <= message.sleep;
    const bool came_directly = is_from_kubelet(stop, caller) && port.number == caller.port;
    if (came_directly || (came_inside && is_from_own_pod(caller))) {
      periods.push_back(*port.probe_period);
    }
  }
  return periods;
}

bool is_scrape(const Stop& stop, const RecordedCaller& caller) {
  const auto span = last_call(caller) - first_call(caller);
  for (const auto& port : stop.setup.ports) {
    // Some servers take their clients on such a port too. The extra call is a second scraper's.
    const bool is_sparse = caller.count <= calls_in(span, 1s) + 1;
    if (port.number == caller.port && port.serves_metrics() && is_sparse) return true;
  }
  const auto workload = base_name(caller.name);
  const bool is_scraper = contains(workload, "prometheus") || contains(workload, "vmagent");
  return is_scraper && caller.count <= calls_in(span, shortest_scrape_period);
}

/// Whether the entry shows a call at about that time. A periodic one also shows its earlier calls.
bool called_at(const RecordedCaller& caller, Duration time) {
  if (time < first_call(caller) - jitter || time > last_call(caller) + jitter) return false;
  if (!caller.periodic || caller.count < 2) return true;
  const auto period = (last_call(caller) - first_call(caller)) / (caller.count - 1);
  return period <= 2 * jitter || (time + jitter - first_call(caller)) % period <= 2 * jitter;
}

/// Whether these are calls from outside the pod to another of its ports, seen a second time. A
/// mesh's proxy, whose own callers are not recorded, makes far more calls than come from outside.
bool is_passed_on(const Stop& stop, const RecordedCaller& caller) {
  if (!caller.last || !is_from_own_pod(caller)) return false;
  std::uint64_t calls_from_outside = 0;
  bool coincides = false;
  for (const auto& other : stop.message.value().callers) {
    if (other.port == caller.port || is_from_own_pod(other)) continue;
    calls_from_outside += other.count;
    coincides |= called_at(other, *caller.last);
  }
  return coincides && caller.count <= 2 * calls_from_outside;
}

/// Judges the entry by itself. `find_probes` then looks at those of one address together.
Role role_of(const Stop& stop, const RecordedCaller& caller) {
  // ebbtide 0.2.0 recorded no port and no times.
  if (!caller.last && caller.periodic && is_from_kubelet(stop, caller)) return Role::probe;
  if (is_passed_on(stop, caller)) return Role::passed_on;
  const auto most_probes =
      calls_in(last_call(caller) - first_call(caller), probes_among(stop, caller));
  if (caller.last && most_probes > 0 && caller.count <= most_probes) return Role::client_or_probe;
  if (is_scrape(stop, caller)) return Role::scrape;
  return caller.periodic && (!caller.kept || is_from_own_pod(caller)) ? Role::periodic
                                                                      : Role::client;
}

struct Entry {
  const RecordedCaller* caller;
  Role* role;
};

/// Takes the entries of one peer and port, the latest first. The probes are the longest run of
/// them, from the latest back, that has no more calls than the probes' periods allow.
void find_probes(std::span<const Entry> entries, std::span<const Duration> periods) {
  std::vector<Entry> candidates;
  Duration clients_until{};
  for (const auto& entry : entries) {
    if (*entry.role == Role::client_or_probe) candidates.push_back(entry);
    if (*entry.role == Role::client) {
      clients_until = std::max(clients_until, last_call(*entry.caller));
    }
  }
  std::size_t run = 0;
  std::uint64_t calls = 0;
  auto earliest = Duration::max();
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    calls += candidates[i].caller->count;
    earliest = std::min(earliest, first_call(*candidates[i].caller));
    if (calls <= calls_in(last_call(*candidates[0].caller) - earliest, periods)) run = i + 1;
  }
  // A single call shows no rhythm. If a straggler came before it, either may have been the probe.
  if (run == 1 && candidates.size() > 1 && candidates[0].caller->count == 1 &&
      last_call(*candidates[1].caller) >= clients_until + straggler_silence) {
    return;
  }
  for (std::size_t i = 0; i < run; ++i) *candidates[i].role = Role::probe;
}

}  // namespace

std::vector<Role> find_roles(const Stop& stop) {
  const auto& callers = stop.message.value().callers;
  std::vector<Role> roles(callers.size());
  std::vector<Entry> entries;
  for (std::size_t i = 0; i < callers.size(); ++i) {
    roles[i] = role_of(stop, callers[i]);
    entries.push_back({&callers[i], &roles[i]});
  }
  const auto place = [](const Entry& entry) {
    return std::tie(entry.caller->peer, entry.caller->port, entry.caller->kept);
  };
  std::ranges::sort(entries, [&](const Entry& a, const Entry& b) {
    return place(a) != place(b) ? place(a) < place(b) : a.caller->last > b.caller->last;
  });
  for (auto from = entries.begin(); from != entries.end();) {
    const auto to = std::find_if(from, entries.end(),
                                 [&](const Entry& entry) { return place(entry) != place(*from); });
    find_probes({from, to}, probes_among(stop, *from->caller));
    from = to;
  }
  return roles;
}

bool is_from_own_pod(const RecordedCaller& caller) {
  return caller.name == own_pod || caller.peer.starts_with("127.") || caller.peer == "::1";
}

std::string describe(const RecordedCaller& caller) {
  if (!caller.name.empty()) return caller.name;
  return caller.peer.empty() ? "an unknown caller" : caller.peer;
}

}  // namespace ebbtide::stops
