#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ebbtide/cluster/stops/stop.hpp"

namespace ebbtide::stops {

/// What a pod's clients asked of it during one stop, once probes and scrapes are set aside. A sleep
/// that ends before `needed_until` would have refused a call, cut an answer or left a neighbouring
/// container alone.
struct Demand {
  /// When the last client called: 0 if none did, and nothing if the traffic could not be seen.
  std::optional<Duration> last_call;
  Duration needed_until{};
  /// The client that needed the pod until then; empty if something else did.
  std::string needed_by;
  std::uint64_t calls = 0;  ///< Up to `last_call`.
  /// Clients still called when the pod stopped serving, so `last_call` is only a lower bound.
  bool cut_off = false;
  /// Clients called after the sleep, or up to its end if the pod then stopped serving.
  bool outlasted_sleep = false;
  /// If all the clients that called at the end used connections that they had kept, one of them.
  std::optional<RecordedCaller> kept_caller;

  /// The callers that were set aside, as in `scrapes by monitoring/statefulset/prometheus`.
  std::vector<std::string> set_aside;
  /// Other callers that came at even intervals, as a balancer's health checks do. They are in none
  /// of the fields above, since one stop cannot tell them from clients.
  std::vector<std::string> periodic_callers;
  Duration periodic_until{};
};

/// `stop` must have a message.
Demand replay(const Stop& stop);

}  // namespace ebbtide::stops
