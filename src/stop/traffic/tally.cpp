#include "ebbtide/stop/traffic/tally.hpp"

#include <algorithm>
#include <tuple>

#include "ebbtide/stop/engine/tuning.hpp"

namespace ebbtide::traffic {
namespace {

/// Returns when the request began.
Duration add_request(Running& running, const Conversation& conversation, Duration first_seen) {
  // Where an answer is still on its way, its request is the last thing that the client sent.
  auto began = std::min(conversation.since(), conversation.last_read());
  if (conversation.state() == FlowState::unseen) began = first_seen;
  if (conversation.state() == FlowState::silent) began = conversation.last_read();
  ++running.count;
  running.oldest = std::min(began, running.oldest.value_or(began));
  return began;
}

}  // namespace

void Tally::add_client(const sys::Socket& socket, const Conversation& conversation, Duration now,
                       Duration first_seen) {
  const auto activity = activity_of(socket, conversation, now, policy_);
  const auto quiet_for = socket.counters ? conversation.quiet_for(now) : now - first_seen;
  ++count_.open;
  if (activity != Activity::idle) ++count_.unproven;
  if (socket.counters && socket.counters->unsent > 0) ++count_.undelivered;
  Duration busy_for{};
  if (activity == Activity::busy) {
    busy_for = now - add_request(count_.busy, conversation, first_seen);
    // A client that has closed its side may have given up.
    const bool may_not_wait =
        conversation.may_expect_no_answer() || conversation.client_closed_first();
    if (conversation.state() == FlowState::waiting && !may_not_wait) ++count_.waiting;
  }
  if (!awaits(activity, conversation, now, quiet_for)) return;
  ++count_.awaited;
  count_.awaits_outsider |= !socket.is_from_this_host();
  count_.awaits_grpc |= conversation.has_pinged();
  add_to_peers(socket, activity, quiet_for, busy_for);
}

void Tally::add_neighbour(const sys::Socket& socket, const Conversation& conversation, Duration now,
                          Duration first_seen) {
  // The backend's preset says nothing about another container's protocol.
  const CountPolicy any_protocol{.wait_for = WaitFor::requests};
  if (activity_of(socket, conversation, now, any_protocol) != Activity::busy) return;
  add_request(count_.neighbours, conversation, first_seen);
}

bool Tally::awaits(Activity activity, const Conversation& conversation, Duration now,
                   Duration quiet_for) const {
  if (activity == Activity::busy) return true;
  const auto state = conversation.state();
  if (policy_.ignore_idle && quiet_for >= *policy_.ignore_idle && state != FlowState::unseen) {
    return state == FlowState::waiting && policy_.wait_for == WaitFor::connections;
  }
  if (policy_.wait_for == WaitFor::connections) return true;

  // A driver sends a statement straight after an answer, so a tie may be one that is still running.
  if (policy_.clients == Clients::sessions && state == FlowState::tied) return true;
  const bool is_trusted =
      activity == Activity::idle ||
      (activity == Activity::answered && policy_.wait_for == WaitFor::http_requests);
  if (!is_trusted && now < policy_.safe_sleep) return true;
  // A stream is known to flow only from its third piece. Its first looks like a whole answer.
  const bool may_be_stream = state == FlowState::streaming || now < tuning::longest_ambiguity;
  if (activity == Activity::ambiguous || may_be_stream) {
    return quiet_for < tuning::longest_ambiguity;
  }
  return now - conversation.last_write() < tuning::writing;
}

void Tally::add_to_peers(const sys::Socket& socket, Activity activity, Duration quiet_for,
                         Duration busy_for) {
  constexpr std::size_t most = 256;
  const auto key = std::tie(socket.local.port, socket.remote.address, socket.path);
  const auto key_of = [](const Peer& peer) { return std::tie(peer.port, peer.address, peer.path); };
  auto peer = std::partition_point(peers_.begin(), peers_.end(),
                                   [&](const Peer& known) { return key_of(known) < key; });
  const bool is_busy = activity == Activity::busy;
  if (peer == peers_.end() || key_of(*peer) != key) {
    // Room is kept for busy peers, since they are the ones that a person needs to see.
    if (peers_.size() >= (is_busy ? 2 * most : most)) return;
    peer = peers_.insert(peer, {socket.local.port, socket.remote.address, socket.path});
  }
  const bool is_first_at_rest = peer->connections == peer->waiting;
  ++peer->connections;
  if (is_busy) ++peer->waiting;
  if (is_busy && busy_for >= peer->busy_for) {
    peer->busy_for = busy_for;
    peer->busy_port = socket.remote.port;
  }
  if (activity == Activity::idle || activity == Activity::answered) ++peer->idle;
  if (!socket.counters) return;
  if (is_busy) {
    peer->idle_for = peer->idle_for.value_or(0s);
  } else {
    peer->idle_for =
        is_first_at_rest ? quiet_for : std::min(quiet_for, peer->idle_for.value_or(quiet_for));
  }
}

std::vector<Peer> Tally::peers() const {
  auto peers = peers_;
  std::ranges::sort(peers, [](const Peer& one, const Peer& other) {
    return std::tuple{one.waiting > 0, one.busy_for, one.connections, other.port, other.address} >
           std::tuple{other.waiting > 0, other.busy_for, other.connections, one.port, one.address};
  });
  return peers;
}

}  // namespace ebbtide::traffic
