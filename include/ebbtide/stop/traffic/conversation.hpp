#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "ebbtide/base/core/reading.hpp"
#include "ebbtide/base/sys/socket.hpp"

namespace ebbtide::traffic {

/// Where a connection is in its exchange of requests and answers.
enum class FlowState : std::uint8_t {
  unseen,     ///< There are no counters.
  silent,     ///< Neither end has sent anything.
  waiting,    ///< The client spoke last.
  streaming,  ///< The server spoke again, with no new request.
  answered,   ///< The server provably spoke last, or the client has only sent heartbeats since.
  tied,       ///< Both spoke within one jiffy, and nothing tells who was later.
};

/// Which of a client's messages are known not to be requests.
enum class Chatter : std::uint8_t {
  none,
  control_frames,  ///< Those with the sizes of HTTP/2's PING and WINDOW_UPDATE.
  heartbeats,      ///< Small ones that the server never answers.
};

/// Follows who spoke last on one TCP connection, from the kernel's counters alone.
///
/// The times of the last data in each direction settle most cases. They tie when the server answers
/// at once, and also when the client sends a request straight after an answer. ACKs can break the
/// tie: an answer carries the ACK for its request, so a request that stays unanswered gets an ACK
/// of its own about 40 ms later. The client acknowledges an answer in the same way.
class Conversation {
 public:
  /// What has happened since the previous update.
  struct News {
    /// When the client last sent anything, whether a request, a piece of one, or chatter.
    std::optional<Duration> asked_at;
    Count requests = 0;  ///< How many exchanges that was, and at least 1.
    std::optional<Duration> answered_at;
  };

  /// Takes the counters as they are at `now`.
  News update(Duration now, const sys::TcpCounters& counters, sys::SocketState state,
              Chatter chatter = Chatter::none);

  FlowState state() const { return state_; }
  /// When the request that is waiting, or the answer, began.
  Duration since() const { return since_; }
  Duration last_read() const { return last_read_; }
  Duration last_write() const { return last_write_; }
  Duration quiet_for(Duration now) const { return now - std::max(last_read_, last_write_); }
  /// Whether a reply has come in pieces, and its present pause is like those that it has made.
  bool is_flowing(Duration now) const;
  /// Whether the client's last words came straight after the server's, and may have been short. An
  /// idle HTTP/2 client ends so, with its reply to a PING or with a WINDOW_UPDATE.
  bool may_be_reply() const { return may_be_reply_; }
  /// Whether the client's last message was short, and may be of a kind that gets no answer, such
  /// as a heartbeat or a piece of a slow upload. It may also have had its answer in the same jiffy.
  bool may_expect_no_answer() const { return may_expect_no_answer_ || waits_by_its_ack_; }

  /// Whether all that was seen fits a kept HTTP/1 connection whose last request has been answered.
  /// Only such a connection is known to lose nothing when it is closed.
  bool looks_like_idle_http() const;
  /// Whether something was seen that HTTP/1 does not do.
  bool is_other_protocol() const { return is_other_protocol_; }
  /// Whether the client has sent an HTTP/2 PING, as gRPC's do between their calls.
  bool has_pinged() const { return has_pinged_; }
  /// Whether the client has sent one message in all, and has had its answer.
  bool is_single_exchange() const { return data_in_ == 1 && looks_like_idle_http(); }
  /// Says that clients of this port begin with their request, and not with a handshake.
  void note_no_handshake() { is_past_handshake_ = true; }

  bool client_closed_first() const { return client_closed_first_; }
  bool server_has_spoken() const { return data_out_ > 0; }

 private:
  /// The counters' growth between two updates.
  struct Growth {
    std::uint32_t messages;  ///< Segments with data from the client.
    std::uint32_t answers;
    std::uint32_t bytes_each;
    std::uint32_t bytes_written;
    bool acked_apart;
    Duration read_at;
    Duration written_at;
  };

  void follow_protocol(const Growth& growth, const sys::TcpCounters& counters);
  bool takes_for_heartbeat(const Growth& growth);
  void follow_stream(Growth growth, std::uint32_t pings);
  void follow_turns(const Growth& growth, sys::SocketState state);
  void break_tie(const sys::TcpCounters& counters);

  Duration since_{};
  Duration last_read_{};
  Duration last_write_{};
  Duration longest_pause_{};
  std::uint32_t bytes_in_ = 0;
  std::uint32_t bytes_out_ = 0;
  std::uint32_t data_in_ = 0;
  std::uint32_t data_out_ = 0;
  /// Linux acknowledges a connection's first request at once, whether or not an answer follows.
  std::uint32_t bare_out_ = 1;
  std::uint8_t pauses_ = 0;
  std::uint8_t heartbeats_ = 0;
  FlowState state_ = FlowState::unseen;
  bool client_closed_first_ = false;
  bool may_be_reply_ = false;
  bool may_expect_no_answer_ = false;
  bool is_other_protocol_ = false;
  bool has_pinged_ = false;
  bool is_past_handshake_ = false;
  bool waits_by_its_ack_ = false;  ///< The times tie, and only an ACK says that the client waits.
  bool ack_is_due_ = false;        ///< The tie is so young that a delayed ACK may yet be sent.
  bool acked_apart_ = false;       ///< A bare ACK has gone out, which may have been for the tie.
};

}  // namespace ebbtide::traffic
