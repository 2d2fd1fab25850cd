#include "ebbtide/traffic/conversation.hpp"

#include <algorithm>

namespace ebbtide::traffic {
namespace {

/// Linux delays an ACK by 40 ms as a rule, and by 200 ms at most.
constexpr Duration longest_ack_delay = 250ms;
/// An answer that is written in pieces for less than this long is not a stream.
constexpr Duration shortest_stream = 250ms;
/// A few of HTTP/2's control frames in a TLS record, sent as soon as the client has read.
constexpr std::uint32_t longest_reply = 64;
constexpr Duration slowest_reply = 25ms;

}  // namespace

bool Conversation::update(Duration now, const sys::TcpCounters& counters, sys::SocketState state) {
  const auto requests = counters.data_in - data_in_;
  const auto answers = counters.data_out - data_out_;
  const bool acked_apart = counters.bare_out > bare_out_;
  const auto received_at = now - counters.since_received;
  const auto bytes = counters.bytes_in - bytes_in_;
  // A FIN counts as a byte. If the server had closed first, it would have sent its own FIN and then
  // an ACK. If it closes promptly after the client, one segment carries both.
  const bool closed_second = state == sys::SocketState::closed && requests == 0 && bytes == 1 &&
                             counters.bare_out == bare_out_ + 1;
  client_closed_first_ |=
      closed_second || state == sys::SocketState::close_wait || state == sys::SocketState::last_ack;
  if (requests > 0) {
    const bool may_be_short = bytes / requests <= longest_reply;
    may_be_reply_ = may_be_short && counters.data_out > 0 &&
                    counters.since_sent - counters.since_received <= slowest_reply;
  }
  bytes_in_ = counters.bytes_in;
  data_in_ = counters.data_in;
  data_out_ = counters.data_out;
  bare_out_ = std::max(counters.bare_out, data_in_ == 0 ? counters.bare_out + 1 : 0);

  if (requests == 0 && answers == 0) {
    if (state_ == FlowState::unsure && acked_apart) {
      // A FIN is acknowledged too, so this proves a request only on an open connection.
      if (ack_is_due_ && state == sys::SocketState::established) state_ = FlowState::waiting;
      acked_apart_ = true;
    }
  } else if (requests == 0) {
    hear_server(now - counters.since_sent);
  } else if (answers == 0 || counters.since_received < counters.since_sent) {
    // A request that arrives in pieces, as an upload does, keeps its start.
    if (answers > 0 || state_ != FlowState::waiting) since_ = received_at;
    state_ = FlowState::waiting;
  } else if (counters.since_sent < counters.since_received) {
    state_ = FlowState::answered;
    since_ = now - counters.since_sent;
  } else {
    hear_tie(received_at, requests, answers, acked_apart);
  }
  if (state_ == FlowState::unsure) break_tie(counters);
  return requests > 0;
}

void Conversation::hear_server(Duration when) {
  if (state_ == FlowState::answered && when - since_ >= shortest_stream) {
    state_ = FlowState::streaming;
  } else if (state_ != FlowState::answered && state_ != FlowState::streaming) {
    state_ = FlowState::answered;
    since_ = when;
  }
}

void Conversation::hear_tie(Duration when, std::uint32_t requests, std::uint32_t answers,
                            bool acked_apart) {
  since_ = when;
  acked_apart_ = acked_apart;
  if (requests == 1 && state_ == FlowState::silent) {
    state_ = FlowState::answered;  // The server had nothing else to reply to.
  } else if (requests == 1 && answers == 1 && state_ == FlowState::waiting && acked_apart) {
    // The one answer was for the earlier request, and the new one was acknowledged without any.
  } else {
    state_ = FlowState::unsure;
  }
}

void Conversation::break_tie(const sys::TcpCounters& counters) {
  // A client with a new request would have sent the ACK with it. Much later, an ACK may be the
  // reply to a keep-alive probe.
  const auto ack_delay = counters.since_sent - counters.since_acked;
  const bool client_acked_later = ack_delay > 20ms && ack_delay <= 2 * longest_ack_delay;
  ack_is_due_ = counters.since_received < longest_ack_delay;
  if (client_acked_later || (!ack_is_due_ && !acked_apart_)) state_ = FlowState::answered;
}

}  // namespace ebbtide::traffic
