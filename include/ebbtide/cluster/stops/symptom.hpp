#pragma once

#include "ebbtide/cluster/stops/replay.hpp"

namespace ebbtide::stops {

/// What one stop shows to be wrong, in the order in which it is worth mending.
enum class Symptom {
  killed_unsignalled,  ///< It was killed, and only the kubelet had signalled it.
  out_of_time,
  unprotected,  ///< It was only observed, and needed the drain that it did not get.
  held_for_streams,
  late_balancer,
  only_replica,
  replaced_after_exit,
  kept_caller,
  cut_by_server,
  traffic_unseen,
  other_doubt,
  bad_exit,
  none,
};

/// `demand` is the stop's replay, or empty if the stop has no message.
Symptom diagnose(const Stop& stop, const Demand& demand);

/// Whether the pod declares a port for metrics and none for clients, and had no client.
bool looks_like_a_worker(const Stop& stop, const Demand& demand);

}  // namespace ebbtide::stops
