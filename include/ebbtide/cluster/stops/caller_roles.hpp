#pragma once

#include <string>
#include <vector>

#include "ebbtide/cluster/stops/stop.hpp"

namespace ebbtide::stops {

/// What an entry of a stop's `callers` is taken to be.
enum class Role {
  client,
  /// It may be a probe or a client. So it is no reason for a longer sleep, and allows no shorter.
  client_or_probe,
  probe,      ///< A readiness probe of the kubelet.
  scrape,     ///< Of metrics.
  periodic,   ///< It came at even intervals, as a balancer's health checks do.
  passed_on,  ///< A proxy in the pod passed on calls that have entries of their own.
};

/// The role of each of the callers in the stop's message, which must exist.
std::vector<Role> find_roles(const Stop& stop);

bool is_from_own_pod(const RecordedCaller& caller);

/// The caller's name, or else its address.
std::string describe(const RecordedCaller& caller);

}  // namespace ebbtide::stops
