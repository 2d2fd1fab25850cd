#include "ebbtide/traffic/kernel.hpp"

#include <algorithm>

#include "ebbtide/sys/clock.hpp"

namespace ebbtide::traffic {
namespace {

/// Keeps `peers` ordered, so that the busiest are also the quickest to find.
void add_to_peers(std::vector<Peer>& peers, const sys::Socket& socket) {
  constexpr std::size_t most = 256;
  const auto idle = idle_time(socket);
  auto peer = std::find_if(peers.begin(), peers.end(), [&](const Peer& known) {
    return known.port == socket.local.port && known.address == socket.remote.address;
  });
  if (peer == peers.end()) {
    if (peers.size() < most) peers.push_back({socket.local.port, socket.remote.address, 1, idle});
    return;
  }
  ++peer->connections;
  peer->idle = std::min(peer->idle, idle);
  for (; peer != peers.begin() && peer[-1].connections < peer->connections; --peer) {
    std::iter_swap(peer, peer - 1);
  }
}

}  // namespace

bool is_in_use(const sys::Socket& socket) {
  using enum sys::TcpState;
  switch (socket.state) {
    case syn_received:
    case established:
    case close_wait:  // A client that has half-closed still waits for its answer.
      return true;
    case fin_wait1:
    case closing:
    case last_ack:  // The server has closed, but the client lacks more than the FIN.
      return socket.unacknowledged > 1;
    default:
      return false;
  }
}

std::optional<Duration> idle_time(const sys::Socket& socket) {
  if (socket.state == sys::TcpState::syn_received) return 0s;
  if (!socket.activity) return std::nullopt;
  const auto& [since_sent, since_received, ever_sent, ever_received] = *socket.activity;
  // The times tie on a fresh connection that waits for its first answer.
  const bool client_spoke_last = ever_received && (!ever_sent || since_received < since_sent);
  if (client_spoke_last || socket.unread > 0 || socket.unacknowledged > 0) return 0s;
  return std::min(since_sent, since_received);
}

Result<Census> Kernel::take_census(Detail detail) {
  last_census_ = sys::now();
  Census census;
  const auto tally = [&](const sys::Socket& socket) {
    if (!is_client(socket)) return;
    if (observer) observer(socket);
    if (!is_in_use(socket)) return;
    if (options_.ignore_idle) {
      const auto idle = idle_time(socket);
      census.idle_unknown |= !idle;
      if (idle > 0s && idle >= options_.ignore_idle) return;
    }
    ++census.count;
    if (detail == Detail::peers) add_to_peers(census.peers, socket);
  };

  auto status = ports_.refresh();
  if (const auto ports = ports_.ports(); status && !ports.empty()) {
    const sys::SocketQuery query{.port = ports.size() == 1 ? ports.front() : Port{0},
                                 .with_activity = detail == Detail::peers || options_.ignore_idle};
    status = ports_.network().list_tcp(query, tally);
  }
  if (!status) return Error{"neither netlink nor /proc lists the sockets: " + status.error()};
  own_.prune();
  return census;
}

bool Kernel::is_client(const sys::Socket& socket) {
  const auto ignores = [&](const Cidr& range) { return range.contains(socket.remote.address); };
  return socket.remote.port != 0 && ports_.covers(socket.local) &&
         std::none_of(options_.ignore_peers.begin(), options_.ignore_peers.end(), ignores) &&
         !own_.recognise(socket.remote);
}

}  // namespace ebbtide::traffic
