#pragma once

#include <optional>
#include <vector>

#include "ebbtide/base/core/reading.hpp"
#include "ebbtide/base/core/time.hpp"

namespace ebbtide {

/// How much of the backend's traffic can be observed, and so what silence proves.
enum class Visibility {
  full,
  no_socket,    ///< The backend has no socket to serve on, so any work that it does is hidden.
  totals_only,  ///< Only the namespace's totals show that something moves on open connections.
  partial,      ///< Clients may be sending requests that cannot be seen.
};

/// Requests that are running.
struct Running {
  Count count = 0;
  std::optional<Duration> oldest;  ///< When the oldest of them began.
};

/// The backend's connections, by one listing of the kernel's sockets.
struct ConnectionCount {
  /// Those that the drain waits for, after --wait-for and --ignore-idle.
  Count awaited = 0;
  /// How many more the listing may have missed, because clients came or went while it was made.
  Count margin = 0;
  /// Those that are not known to be idle, whether awaited or not.
  Count unproven = 0;
  Count open = 0;
  Running busy;
  /// Those of the busy ones whose client provably waits for an answer.
  Count waiting = 0;
  /// Those with data for the client that the kernel could not send yet.
  Count undelivered = 0;
  /// Whether one of the awaited ones looks like a gRPC client's.
  bool awaits_grpc = false;
  bool awaits_outsider = false;  ///< Whether one of them comes from outside the pod.
  /// Requests from outside the pod to its other containers, where the pod stops as one.
  Running neighbours;
  /// Whether this kernel leaves some connections out of every listing.
  bool hides_some = false;
};

/// The calls of one kind that one address made to one port during a stop.
struct Caller {
  Address peer;  ///< The unspecified address where that cannot be seen, as for UDP.
  Port port = 0;
  bool kept = false;      ///< They came on connections that were open already.
  bool periodic = false;  ///< There were at least three, at even intervals and to the end.
  Count count = 0;
  Duration first{};
  Duration last{};
  Duration answered{};  ///< When the last answer to it left.
};

/// Every caller of a stop, the latest answer first.
struct CallerRecord {
  std::vector<Caller> callers;
  /// How many did not fit. Those that were answered first are left out first.
  Count omitted = 0;
};

/// The requests since the stop request.
struct Arrivals {
  /// The last request and the last new connection that hold the stop. They leave out callers that
  /// are, or may be, periodic.
  std::optional<Duration> last_request;
  std::optional<Duration> last_connection;
  /// The last request of anyone who was not shown to be periodic, such as a straggler.
  std::optional<Duration> last_call;
  std::optional<Duration> last_answer;
  bool has_periodic = false;
  Count set_aside = 0;  ///< The visits that do not hold the stop, because they may be probes.
  /// Whether a client had a connection, such as a unix one, on which requests cannot be seen.
  bool has_unheard = false;
  /// The silence after which this traffic is said to have ended.
  Duration ending_silence = 1s;
  std::vector<Count> per_second;
};

/// What is known about the backend's traffic after a listing. Times count from the stop request.
struct TrafficReport {
  /// When the listing began. Nothing before this time has been missed.
  Duration as_of{};
  Duration completed{};
  /// When the first listing began. A short connection before that may have left no trace.
  Duration watched_since{};
  /// The last time at which a caller would have been heard. Once the backend has closed its ports,
  /// silence says nothing about its callers.
  Duration heard_until{};

  Visibility visibility = Visibility::full;
  Arrivals arrivals;

  /// Or why the sockets could not be listed.
  Result<ConnectionCount> count = ConnectionCount{};

  /// The connections that the backend's end has cut while their client provably waited.
  Count requests_cut = 0;
  /// Those that ended with the backend, and may have had a request running.
  Count doubtful_ends = 0;

  /// Whether traffic whose last arrival was at `last` had not ended by `heard_until`.
  bool goes_on(std::optional<Duration> last) const {
    return last > 0s && *last + arrivals.ending_silence > heard_until;
  }
};

}  // namespace ebbtide
