#include "ebbtide/stop/traffic/conversation.hpp"

#include "ebbtide/stop/engine/tuning.hpp"

namespace ebbtide::traffic {

namespace {

using sys::SocketState;

/// If these bytes may be nothing but HTTP/2's PINGs and WINDOW_UPDATEs, returns the number of
/// PINGs. A gRPC client sends them after each piece of a stream, and for a while after its last
/// call.
std::optional<std::uint32_t> pings_in(std::uint32_t bytes, std::uint32_t messages) {
  constexpr std::uint32_t ping = 17;
  constexpr std::uint32_t window_update = 13;
  if (bytes == 0 ||
      bytes > std::min(tuning::longest_control_frame, (ping + window_update) * messages)) {
    return std::nullopt;
  }
  for (std::uint32_t pings = 0; pings * ping <= bytes; ++pings) {
    if ((bytes - pings * ping) % window_update == 0) return pings;
  }
  return std::nullopt;
}

}  // namespace

Conversation::News Conversation::update(Duration now, const sys::TcpCounters& counters,
                                        SocketState state, Chatter chatter) {
  const auto messages = counters.data_in - data_in_;
  const auto bytes = counters.bytes_in - bytes_in_;
  Growth growth{.messages = messages,
                .answers = counters.data_out - data_out_,
                .bytes_each = bytes / std::max(messages, 1U),
                .bytes_written = counters.bytes_out - bytes_out_,
                .acked_apart = counters.bare_out > bare_out_,
                .read_at = now - counters.since_received,
                .written_at = now - counters.since_sent};
  // A FIN counts as a byte. If the server had closed first, it would have sent its own FIN and then
  // an ACK. If it closes promptly after the client, one segment carries both.
  const bool closed_second = state == SocketState::closed && messages == 0 && bytes == 1 &&
                             counters.bare_out == bare_out_ + 1;
  // Only a reset from the client ends a connection on which the server has sent nothing at all.
  const bool was_reset = state == SocketState::closed && counters.data_out + counters.bare_out == 0;
  client_closed_first_ |= closed_second || was_reset || state == SocketState::close_wait ||
                          state == SocketState::last_ack;

  // TLS says goodbye before it closes, which makes an idle connection no less idle.
  const bool is_goodbye = state != SocketState::established &&
                          (messages == 0 || client_closed_first_) &&
                          std::max(bytes, growth.bytes_written) <= tuning::longest_control_frame;
  if (is_goodbye && looks_like_idle_http()) return {};

  // A client that has only ever sent messages of one size has not sent HTTP/2's preface.
  const bool skips_control = chatter == Chatter::control_frames &&
                             counters.bytes_in != counters.data_in * growth.bytes_each;
  auto pings = skips_control ? pings_in(bytes, messages) : std::nullopt;
  if (skips_control && !pings && state != SocketState::established) {
    pings = pings_in(bytes - 1, messages);
  }
  has_pinged_ |= pings > 0U;
  // It may also be a request that happens to have such a size.
  is_other_protocol_ |= pings.has_value();

  News news;
  if (messages > 0) {
    news = {.asked_at = growth.read_at,
            .requests = std::max(std::min(messages, growth.answers), 1U)};
  }
  follow_protocol(growth, counters);
  // With TLS the sizes differ, but within a stream nothing else is so short.
  if (pings ||
      (skips_control && is_flowing(now) && growth.bytes_each <= tuning::longest_control_frame)) {
    growth.messages = 0;
  } else if (messages > 0 && chatter == Chatter::heartbeats && takes_for_heartbeat(growth)) {
    growth.messages = 0;
    may_be_reply_ = false;
    if (state_ != FlowState::streaming) state_ = FlowState::answered;
  }
  if (growth.messages > 0) {
    const bool is_short = growth.bytes_each <= tuning::longest_control_frame;
    may_be_reply_ = is_short && counters.data_out > 0 &&
                    growth.read_at - growth.written_at <= tuning::slowest_reply;
    may_expect_no_answer_ = is_short && is_other_protocol_ && chatter == Chatter::control_frames;
  }
  const bool was_waiting = state_ == FlowState::waiting || state_ == FlowState::tied;
  follow_stream(growth, pings.value_or(0));
  if (growth.messages > 0 || growth.answers > 0) waits_by_its_ack_ = false;
  follow_turns(growth, state);
  if (state_ == FlowState::tied || waits_by_its_ack_) break_tie(counters);

  if (growth.answers > 0 && (was_waiting || growth.messages > 0 || is_flowing(now))) {
    news.answered_at = growth.written_at;
  }

  last_read_ = growth.read_at;
  bytes_in_ = counters.bytes_in;
  bytes_out_ = counters.bytes_out;
  data_in_ = counters.data_in;
  data_out_ = counters.data_out;
  bare_out_ = std::max(counters.bare_out, data_in_ == 0 ? counters.bare_out + 1 : 0);
  return news;
}

bool Conversation::looks_like_idle_http() const {
  // A client that has connected during the stop may be waiting for a server that speaks first.
  if (state_ == FlowState::silent) return is_past_handshake_ || last_read_ <= 0s;
  if (is_other_protocol_ || data_in_ == 0 || data_out_ == 0) return false;
  // A TLS 1.3 server writes its session tickets while the first request runs, and an SSH server
  // confirms a command before it has run. So an answer proves nothing in or after a handshake.
  if (data_in_ > 1 && !is_past_handshake_) return false;
  // Where the times tie, the counts tell: with a request outstanding, they would not divide evenly.
  return state_ == FlowState::answered || (state_ == FlowState::tied && data_out_ % data_in_ == 0);
}

/// Gathers the evidence for `looks_like_idle_http`. In the first update, the growth is the
/// connection's whole life.
void Conversation::follow_protocol(const Growth& growth, const sys::TcpCounters& counters) {
  const bool was_waiting = state_ == FlowState::waiting;
  const auto exchanges = std::min(growth.messages + (was_waiting ? 1 : 0), growth.answers);
  const bool has_short_answers =
      exchanges > 0 && growth.bytes_written <= exchanges * tuning::longest_control_frame;
  const bool has_short_requests =
      growth.messages > 0 && growth.bytes_each < tuning::shortest_http_request;
  // It may be the next piece of an upload, but also a second call beside one that still runs.
  const bool spoke_out_of_turn = was_waiting && growth.messages > 0 &&
                                 growth.read_at - last_read_ > tuning::shortest_stream &&
                                 (growth.answers == 0 || growth.written_at > growth.read_at);
  is_other_protocol_ |= has_short_answers || has_short_requests || spoke_out_of_turn;

  const bool asked_after_pause = state_ == FlowState::answered && growth.messages > 0 &&
                                 growth.read_at - last_write_ > tuning::shortest_period;
  // A client that has its answer, and nothing more to say for now, sends an ACK on its own.
  constexpr std::uint32_t tcp_handshake = 2;
  const auto all_exchanges = std::min(counters.data_in, counters.data_out);
  const auto pauses =
      std::min(std::max(counters.bare_in, tcp_handshake) - tcp_handshake, all_exchanges);
  const bool is_well_used =
      pauses > tuning::most_handshake_pauses || all_exchanges > tuning::most_handshake_exchanges;
  // In HTTP/2 a long call may run beside short ones. The counts then seldom divide evenly.
  const auto is_even = [](std::uint32_t in, std::uint32_t out) { return in > 0 && out % in == 0; };
  is_past_handshake_ |= (asked_after_pause && is_even(data_in_, data_out_)) ||
                        (is_well_used && is_even(counters.data_in, counters.data_out));
}

bool Conversation::is_flowing(Duration now) const {
  return pauses_ >= 2 && last_write_ - since_ >= tuning::shortest_stream &&
         now - last_write_ < 2 * longest_pause_ + tuning::stream_slack;
}

/// A small message is a heartbeat if the one before it was never answered. So are those that
/// follow, until the server answers one.
bool Conversation::takes_for_heartbeat(const Growth& growth) {
  const bool is_answered =
      state_ == FlowState::answered && growth.answers > 0 && growth.written_at >= growth.read_at;
  if (growth.bytes_each > tuning::longest_heartbeat || is_answered) {
    heartbeats_ = 0;
  } else if (state_ == FlowState::unseen) {
    // Heartbeats may be too far apart for a stop to see two, but they show in the totals. A request
    // whose headers and body come apart makes only two messages for each answer.
    const bool is_one_sided = growth.messages > 2 * growth.answers + 1;
    heartbeats_ = is_one_sided && growth.bytes_each <= tuning::longest_control_frame ? 2 : 0;
  } else if (state_ == FlowState::waiting && growth.answers == 0 && heartbeats_ < 2 &&
             growth.read_at - last_read_ >= tuning::shortest_heartbeat_pause) {
    ++heartbeats_;
  }
  // Until the server has spoken, the first may still be the body of a request.
  return heartbeats_ >= (server_has_spoken() ? 1 : 2);
}

void Conversation::follow_stream(Growth growth, std::uint32_t pings) {
  growth.answers -= std::min(pings, growth.answers);
  if (growth.messages > 0) {
    pauses_ = 0;
    longest_pause_ = 0s;
  } else if (growth.answers > 0 && server_has_spoken() &&
             (pauses_ > 0 || state_ != FlowState::waiting)) {
    if (pauses_ < 2) ++pauses_;
    longest_pause_ = std::max(longest_pause_, growth.written_at - last_write_);
  }
  if (growth.answers > 0 || state_ == FlowState::unseen) last_write_ = growth.written_at;
}

void Conversation::follow_turns(const Growth& growth, SocketState state) {
  const auto begin = [this](FlowState next, Duration when) {
    state_ = next;
    since_ = when;
  };
  // Several pieces, of which the last came long after the request, may be a stream in a pause.
  if (state_ == FlowState::unseen && growth.answers > growth.messages &&
      growth.written_at - growth.read_at > tuning::shortest_period) {
    return begin(FlowState::streaming, growth.written_at);
  }
  if (state_ == FlowState::unseen) state_ = FlowState::silent;
  if (pauses_ >= 2 && state_ == FlowState::streaming) return;

  if (growth.messages == 0 && growth.answers == 0) {
    if (state_ != FlowState::tied || !growth.acked_apart) return;
    // A FIN is acknowledged too, so this proves a request only on an open connection.
    if (ack_is_due_ && state == SocketState::established) state_ = FlowState::waiting;
    acked_apart_ = true;
  } else if (growth.messages == 0) {
    if (state_ != FlowState::answered && state_ != FlowState::streaming) {
      begin(FlowState::answered, growth.written_at);
    } else if (growth.written_at - since_ >= tuning::shortest_stream) {
      state_ = FlowState::streaming;
    }
  } else if (growth.answers == 0 || growth.read_at > growth.written_at) {
    // A request that arrives in pieces, as an upload does, keeps its start.
    if (growth.answers > 0 || state_ != FlowState::waiting)
      begin(FlowState::waiting, growth.read_at);
  } else if (growth.written_at > growth.read_at) {
    begin(FlowState::answered, growth.written_at);
  } else {
    acked_apart_ = growth.acked_apart;
    const bool is_single = growth.messages == 1;
    // The one answer was for the earlier request, and the new one was acknowledged without any. The
    // last piece of an upload that is answered at once can look the same.
    waits_by_its_ack_ =
        is_single && growth.answers == 1 && state_ == FlowState::waiting && growth.acked_apart;
    // On a new connection, the server had nothing else to reply to.
    const bool is_answered = is_single && state_ == FlowState::silent;
    begin(waits_by_its_ack_ ? FlowState::waiting
          : is_answered     ? FlowState::answered
                            : FlowState::tied,
          growth.read_at);
  }
}

void Conversation::break_tie(const sys::TcpCounters& counters) {
  // A client with a new request would have sent the ACK with it. Much later, an ACK may be the
  // reply to a keep-alive probe.
  const auto ack_delay = counters.since_sent - counters.since_acked;
  const bool client_acked_later =
      ack_delay > tuning::shortest_ack_delay && ack_delay <= 2 * tuning::longest_ack_delay;
  ack_is_due_ = counters.since_received < tuning::longest_ack_delay;
  if (client_acked_later || (!ack_is_due_ && !acked_apart_)) state_ = FlowState::answered;
}

}  // namespace ebbtide::traffic
