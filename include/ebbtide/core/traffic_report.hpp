#pragma once

#include <optional>
#include <string>

#include "ebbtide/core/reading.hpp"
#include "ebbtide/core/time.hpp"

namespace ebbtide {

/// How much of the backend's traffic can be observed, and so what silence proves.
enum class Visibility {
  full,
  never_used,  ///< The network namespace has never had a client.
  no_socket,   ///< The backend provably has no socket to serve on.
  partial,     ///< Clients may be sending requests that cannot be seen.
};

/// The backend's connections, by one listing of the kernel's sockets.
struct ConnectionCount {
  /// Those that the drain waits for, after --wait-for and --ignore-idle.
  Count awaited = 0;
  /// How many more the listing may have missed, because clients came or went while it was made.
  Count margin = 0;
  /// The open connections on which a request cannot be ruled out, whether awaited or not.
  Count unfinished = 0;
  /// When the oldest request began that is still waiting for its answer.
  std::optional<Duration> oldest_request;
  /// Whether this kernel leaves some connections out of every listing.
  bool hides_some = false;
};

/// What is known about the backend's traffic after a listing. Times count from the stop request.
struct TrafficReport {
  /// When the listing began. Nothing before this time has been missed.
  Duration as_of{};
  Duration completed{};
  /// When the first listing began. A short connection before that may have left no trace.
  Duration watched_since{};

  Visibility visibility = Visibility::full;
  /// The latest new connection, request or datagram. It may be from before the stop request.
  std::optional<Duration> last_arrival;
  std::optional<Duration> last_connection;
  /// The silence that would be unlikely at the rate seen; absent if there is too little to go by.
  std::optional<Duration> quiet_window;

  /// Or why the sockets could not be listed.
  Result<ConnectionCount> count = ConnectionCount{};

  /// The connections that ended after the signal while their client provably waited.
  Count requests_cut = 0;
  /// When, after the signal, the latest connection ended that may have had a request running.
  std::optional<Duration> last_doubtful_end;
};

}  // namespace ebbtide
