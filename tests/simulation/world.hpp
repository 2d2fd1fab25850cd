#pragma once

#include <random>

#include "ebbtide/core/time.hpp"

namespace ebbtide::simulation {

enum class Clients {
  /// A new connection for each request. The server closes first, which leaves TIME_WAIT behind.
  closed_by_server,
  /// The same, but a client on another machine closes first, and nothing is left behind.
  closed_by_client,
  /// A pool that reuses its connections, and in the end falls silent without closing them.
  pool,
};

struct Traffic {
  Clients clients = Clients::closed_by_server;
  double per_second = 1;  ///< Visits, at random and independent times.
  int requests_per_visit = 1;
  Duration lag{};  ///< From the stop request until the balancer sends no more visits.
  /// The visits a second over the pod's whole life, if they were more than they are now.
  double lifetime_per_second = 0;
};

struct Stop {
  bool lost_a_request = false;
  Duration settled{};
  /// When a fixed quiet window of one second would have ended settling, with every arrival seen.
  Duration fixed_window_end{};
};

/// One stop with the defaults for a pod. A model of the kernel feeds the real tracker and engine,
/// and lists the sockets when the real schedule says so.
Stop simulate(const Traffic& traffic, std::mt19937_64& random);

}  // namespace ebbtide::simulation
