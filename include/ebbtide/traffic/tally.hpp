#pragma once

#include <optional>
#include <vector>

#include "ebbtide/core/peer.hpp"
#include "ebbtide/core/plan.hpp"
#include "ebbtide/core/traffic_report.hpp"
#include "ebbtide/traffic/conversation.hpp"

namespace ebbtide::traffic {

/// Which connections a drain waits for.
struct CountPolicy {
  WaitFor wait_for = WaitFor::connections;
  std::optional<Duration> ignore_idle;
  Duration doubt_limit = 10s;
};

/// Whether a client may still be waiting for something on this connection.
bool is_in_use(const sys::Socket& socket);

/// Adds up the connections of one listing.
class Tally {
 public:
  /// `begun` is when the listing began, which decides whether the doubt limit has passed.
  Tally(const CountPolicy& policy, Duration begun)
      : policy_(policy), doubt_is_over_(begun >= policy.doubt_limit) {}

  /// Takes a connection that is in use, and has been known for `known_for`.
  void add(const sys::Socket& socket, const Conversation& conversation, Duration now,
           Duration known_for);

  const ConnectionCount& count() const { return count_; }
  /// Those with awaited connections, the busiest first. Of very many, it has the first few hundred.
  std::vector<Peer> peers() const;
  /// Whether a TCP connection had no counters, so that its requests cannot be seen.
  bool lacked_counters() const { return lacked_counters_; }

 private:
  bool awaits(const sys::Socket& socket, FlowState state, Duration quiet_for) const;
  void add_to_peers(const sys::Socket& socket, FlowState state, Duration quiet_for);

  CountPolicy policy_;
  bool doubt_is_over_;
  ConnectionCount count_;
  std::vector<Peer> peers_;  ///< Sorted by port and address.
  bool lacked_counters_ = false;
};

}  // namespace ebbtide::traffic
