#pragma once

#include <cstdint>

#include "ebbtide/sys/socket.hpp"

namespace ebbtide::traffic {

/// Where a connection is in its exchange of requests and answers.
enum class FlowState : std::uint8_t {
  silent,     ///< Neither end has sent anything, or there are no counters.
  waiting,    ///< The client spoke last.
  streaming,  ///< The server spoke again, with no new request.
  answered,   ///< The server provably spoke last.
  unsure,     ///< Both spoke within one jiffy, and nothing tells who was later.
};

/// Follows who spoke last on one TCP connection, from the kernel's counters alone.
///
/// The times of the last data in each direction settle most cases. They tie when the server answers
/// at once, and also when the client sends a request straight after an answer. ACKs can break the
/// tie: an answer carries the ACK for its request, so a request that stays unanswered gets an ACK
/// of its own about 40 ms later. The client acknowledges an answer in the same way.
class Conversation {
 public:
  /// Takes the counters as they are at `now`. Returns whether the client has sent anything new.
  bool update(Duration now, const sys::TcpCounters& counters, sys::SocketState state);

  FlowState state() const { return state_; }
  /// When the request that is waiting, or the answer, began.
  Duration since() const { return since_; }
  /// Whether the client's last words came straight after the server's, and may have been short. An
  /// idle HTTP/2 client ends so, with its reply to a PING or with a WINDOW_UPDATE.
  bool may_be_reply() const { return may_be_reply_; }
  bool client_closed_first() const { return client_closed_first_; }
  bool server_has_spoken() const { return data_out_ > 0; }

 private:
  void hear_server(Duration when);
  void hear_tie(Duration when, std::uint32_t requests, std::uint32_t answers, bool acked_apart);
  void break_tie(const sys::TcpCounters& counters);

  Duration since_{};
  std::uint32_t bytes_in_ = 0;
  std::uint32_t data_in_ = 0;
  std::uint32_t data_out_ = 0;
  /// Linux acknowledges a connection's first request at once, whether or not an answer follows.
  std::uint32_t bare_out_ = 1;
  FlowState state_ = FlowState::silent;
  bool client_closed_first_ = false;
  bool may_be_reply_ = false;
  bool ack_is_due_ = false;   ///< The tie is so young that a delayed ACK may yet be sent.
  bool acked_apart_ = false;  ///< A bare ACK has gone out, which may have been for the tie.
};

}  // namespace ebbtide::traffic
