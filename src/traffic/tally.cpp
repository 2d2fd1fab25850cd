#include "ebbtide/traffic/tally.hpp"

#include <algorithm>
#include <tuple>

namespace ebbtide::traffic {
namespace {

/// The first piece of a stream looks like a whole answer until the second comes. So an answered
/// connection counts until it has been quiet for this long.
constexpr Duration longest_first_pause = 1500ms;

/// A server that has only just written may be in the middle of its answer.
constexpr Duration writing = 5ms;

bool has_queued_data(const sys::Socket& socket, FlowState state) {
  if (socket.unread > 0 || socket.state == sys::SocketState::syn_received) return true;
  if (socket.unacknowledged == 0) return false;
  // Clients delay their ACKs, so an answer that has just left is not a queue.
  const auto& counters = socket.counters;
  return !counters || counters->unsent > 0 || counters->since_sent > 250ms ||
         state == FlowState::streaming;
}

/// Whether a request is running, or one may have begun a moment ago.
bool is_in_flight(const sys::Socket& socket, FlowState state, Duration quiet_for) {
  if (state == FlowState::waiting) return true;
  if (state == FlowState::unsure || state == FlowState::silent) return quiet_for < lull_search;
  return quiet_for < writing && socket.state == sys::SocketState::established;
}

}  // namespace

bool is_in_use(const sys::Socket& socket) {
  using enum sys::SocketState;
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

void Tally::add(const sys::Socket& socket, const Conversation& conversation, Duration now,
                Duration known_for) {
  const auto& counters = socket.counters;
  auto state = conversation.state();
  // Where the protocol is unknown, an idle gRPC channel must not pass for a long request.
  const bool may_be_idle =
      policy_.wait_for == WaitFor::requests && doubt_is_over_ && conversation.may_be_reply();
  if (state == FlowState::waiting && may_be_idle) state = FlowState::unsure;
  if (has_queued_data(socket, state)) state = FlowState::waiting;
  const auto quiet_for =
      counters ? std::min(counters->since_sent, counters->since_received) : known_for;
  lacked_counters_ |= !counters && socket.protocol == sys::Protocol::tcp &&
                      socket.state != sys::SocketState::syn_received;

  const bool is_finished =
      state == FlowState::answered && policy_.wait_for == WaitFor::http_requests;
  if (!is_finished) ++count_.unfinished;
  if (!awaits(socket, state, quiet_for)) return;
  ++count_.awaited;
  if (state == FlowState::waiting) {
    // Where an answer is still queued, its request is the last thing that the client sent.
    const auto began = conversation.state() == FlowState::waiting
                           ? conversation.since()
                           : now - (counters ? counters->since_received : known_for);
    count_.oldest_request = std::min(began, count_.oldest_request.value_or(began));
  }
  add_to_peers(socket, state, quiet_for);
}

bool Tally::awaits(const sys::Socket& socket, FlowState state, Duration quiet_for) const {
  if (state == FlowState::waiting) return true;
  const bool may_be_waiting = state == FlowState::unsure && !doubt_is_over_;
  if (policy_.ignore_idle && socket.counters && quiet_for >= *policy_.ignore_idle) {
    return may_be_waiting;
  }
  if (policy_.wait_for == WaitFor::connections) return true;
  if (doubt_is_over_) return is_in_flight(socket, state, quiet_for);
  if (policy_.wait_for != WaitFor::http_requests || state != FlowState::answered) return true;
  return quiet_for < longest_first_pause;
}

void Tally::add_to_peers(const sys::Socket& socket, FlowState state, Duration quiet_for) {
  constexpr std::size_t most = 256;
  const auto key = std::tie(socket.local.port, socket.remote.address, socket.path);
  const auto key_of = [](const Peer& peer) { return std::tie(peer.port, peer.address, peer.path); };
  auto peer = std::partition_point(peers_.begin(), peers_.end(),
                                   [&](const Peer& known) { return key_of(known) < key; });
  if (peer == peers_.end() || key_of(*peer) != key) {
    if (peers_.size() == most) return;
    peer = peers_.insert(peer, {socket.local.port, socket.remote.address, socket.path});
  }
  const bool is_first_at_rest = peer->connections == peer->waiting;
  ++peer->connections;
  if (state == FlowState::waiting) ++peer->waiting;
  if (state == FlowState::answered) ++peer->idle;
  if (!socket.counters) return;
  if (state == FlowState::waiting) {
    peer->idle_for = peer->idle_for.value_or(0s);
  } else {
    peer->idle_for =
        is_first_at_rest ? quiet_for : std::min(quiet_for, peer->idle_for.value_or(quiet_for));
  }
}

std::vector<Peer> Tally::peers() const {
  auto peers = peers_;
  for (auto next = peers.begin(); next != peers.end(); ++next) {
    const auto place = std::partition_point(peers.begin(), next, [&](const Peer& peer) {
      return peer.connections >= next->connections;
    });
    std::rotate(place, next, next + 1);
  }
  return peers;
}

}  // namespace ebbtide::traffic
