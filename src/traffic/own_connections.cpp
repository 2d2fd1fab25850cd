#include "ebbtide/traffic/own_connections.hpp"

#include <algorithm>

#include "ebbtide/sys/clock.hpp"
#include "ebbtide/sys/network.hpp"

namespace ebbtide::traffic {

void OwnConnections::add(int socket) {
  const auto local = sys::local_endpoint(socket);
  if (!local || local->port == 0) return;
  auto entry = std::find_if(entries_.begin(), entries_.end(),
                            [&](const Entry& known) { return known.local == *local; });
  if (entry == entries_.end()) {
    // Readiness checks go on for months with no listing.
    constexpr std::size_t most = 256;
    if (entries_.size() == most) entries_.erase(entries_.begin());
    entry = entries_.insert(entries_.end(), {.local = *local});
  }
  entry->last_seen = sys::now();
  if (entry->accepted) return;
  const auto remote = sys::remote_endpoint(socket);
  entry->accepted = remote && (remote->address.is_loopback() || remote->address == local->address);
  if (entry->accepted) ++accepted_;
}

bool OwnConnections::recognise(const Endpoint& peer) {
  for (auto& entry : entries_) {
    if (entry.local.port != peer.port || entry.local.address != peer.address) continue;
    entry.last_seen = sys::now();
    return true;
  }
  return false;
}

void OwnConnections::prune() {
  // Long enough for the kernel's report of the close to have been read.
  const auto limit = sys::now() - 1s;
  std::erase_if(entries_, [&](const Entry& entry) { return entry.last_seen < limit; });
}

}  // namespace ebbtide::traffic
