#pragma once

#include <cstdint>
#include <vector>

#include "ebbtide/core/address.hpp"
#include "ebbtide/core/time.hpp"

namespace ebbtide::traffic {

/// The connections that ebbtide itself has made, so that they are never taken for clients.
class OwnConnections {
 public:
  /// Takes note of a socket of ours.
  void add(int socket);

  /// Whether a connection from `peer` is ours. Asking keeps the entry, since a hung backend can
  /// hold its end long after we have closed ours.
  bool recognise(const Endpoint& peer);

  /// Call it after each listing: forgets those that none has shown for a while, as their ports
  /// may go to real clients.
  void prune();

  /// How many have ever been accepted in this network namespace.
  std::uint64_t accepted() const { return accepted_; }

 private:
  struct Entry {
    Endpoint local;
    Instant last_seen;
    bool accepted = false;
  };

  std::vector<Entry> entries_;
  std::uint64_t accepted_ = 0;
};

}  // namespace ebbtide::traffic
