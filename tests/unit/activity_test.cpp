#include "wire.hpp"

namespace ebbtide::traffic {
namespace {

using enum Activity;

/// A connection whose every move is listed.
class Talk {
 public:
  Talk& ask(Duration when, std::uint32_t bytes = 200) {
    return listed(wire_.ask(when, bytes), when);
  }
  Talk& answer(Duration when) { return listed(wire_.answer(when), when); }
  Talk& stream(Duration from, Duration until, Duration pause) {
    for (auto when = from; when <= until; when += pause) answer(when);
    return *this;
  }
  Talk& beat(Duration from, Duration until, Duration pause, std::uint32_t bytes = 10) {
    for (auto when = from; when <= until; when += pause) ask(when, bytes);
    return *this;
  }
  /// All of this happened before the first listing.
  Talk& earlier(const Wire& wire) { return listed(wire_ = wire, 0s); }
  Talk& unread() {
    unread_ = 1;
    return *this;
  }

  Activity at(Duration now, const CountPolicy& policy) {
    listed(wire_, now);
    auto socket = wire_.at(now).socket;
    socket.unread = unread_;
    return activity_of(socket, conversation_, now, policy);
  }

 private:
  Talk& listed(const Wire& wire, Duration now) {
    conversation_.update(now, wire.at(now).socket.counters.value(), SocketState::established);
    return *this;
  }

  Wire wire_;
  Conversation conversation_;
  std::uint32_t unread_ = 0;
};

Wire with_rare_heartbeats() {
  auto wire = Wire{}.ask(-50min).answer(-50min);
  for (Duration when = -40min; when < 0s; when += 1min) wire.ask(when, 10);
  return wire;
}

// The sleep ends at 10s.
constexpr CountPolicy any{.wait_for = WaitFor::requests};
constexpr CountPolicy http{.wait_for = WaitFor::http_requests};
constexpr CountPolicy sql{.wait_for = WaitFor::requests, .may_speak_http2 = false};
constexpr CountPolicy unstated{.wait_for = WaitFor::connections};

struct Row {
  const char* what;
  Talk talk;
  Duration now;
  CountPolicy policy;
  Activity expected;
};

Talk answered() { return Talk{}.ask(0s).answer(1s); }

TEST_CASE("what counts as running") {
  std::vector<Row> rows{
      {"a waiting client", Talk{}.ask(0s), 1h, any, busy},
      {"queued data", answered().unread(), 1h, http, busy},
      {"an answer, before the sleep is over", answered(), 9s, any, unknown},
      {"an answer, after it", answered(), 10s, any, idle},
      {"an answer in plain HTTP/1", answered(), 2500ms, http, idle},
      {"the same, when it may be a stream's first piece", answered(), 2s, http, unknown},
      {"an answer older than --ignore-idle", answered(), 2s, {.ignore_idle = 1s}, idle},
      {"a tie from before the stop, before the sleep is over", Talk{}.earlier(tied()), 9s, http,
       unknown},
      {"the same after it", Talk{}.earlier(tied()), 10s, any, idle},
      {"a connection that has sent nothing", Talk{}, 10s, any, idle},

      {"a token every 0.1s", answered().stream(1100ms, 60s, 100ms), 60100ms, any, busy},
      {"that stream, once it has ended", answered().stream(1100ms, 60s, 100ms), 61s, any, idle},
      {"a slow stream in one of its pauses", answered().stream(5s, 13s, 4s), 19s, http, busy},
      {"headers, and later the whole body", answered().answer(9s), 10s, any, idle},
      {"a large answer in quick pieces", Talk{}.ask(9s).stream(9900ms, 9950ms, 10ms), 10s, any,
       idle},
      {"a new request after a stream", answered().stream(2s, 5s, 1s).ask(5500ms), 1h, any, busy},

      {"heartbeats", answered().beat(3s, 8s, 5s), 10s, any, idle},
      {"the same in plain HTTP/1, as on a websocket", answered().beat(3s, 8s, 5s), 10s, http, idle},
      {"a replica's ACKs around a PING", answered().beat(2s, 8s, 1s, 37).answer(8500ms).ask(9s, 37),
       10s, sql, idle},
      {"heartbeats too rare to be watched", Talk{}.earlier(with_rare_heartbeats()), 10s, any, idle},
      {"a request after heartbeats", answered().beat(2s, 8s, 1s).ask(9s), 1h, any, busy},
      {"one small message", answered().ask(5s, 10), 1h, any, busy},
      {"a slow upload", answered().beat(2s, 12s, 1s, 1000), 13s, any, busy},
      {"headers, and later a small body", Talk{}.ask(0s).ask(1s, 20), 1h, any, busy},

      {"a short message straight after an answer", answered().ask(1004ms, 17), 10s, any, idle},
      {"the same before the sleep is over", answered().ask(1004ms, 17), 9s, any, busy},
      {"the same for a server without HTTP/2", answered().ask(1004ms, 17), 1h, sql, busy},
      {"the same in plain HTTP/1", answered().ask(1004ms, 17), 1h, http, busy},
      {"the same where nothing is stated", answered().ask(1004ms, 17), 1h, unstated, unknown},
      {"a long message straight after an answer", answered().ask(1004ms), 1h, any, busy},
  };
  for (auto& row : rows) {
    INFO(row.what);
    CHECK(row.talk.at(row.now, row.policy) == row.expected);
  }
}

TEST_CASE("a connection with no counters is unknown, unless data is queued") {
  CHECK(activity_of({.state = SocketState::established}, {}, 1h, any) == unknown);
  CHECK(activity_of({.state = SocketState::syn_received}, {}, 1h, any) == busy);
}

}  // namespace
}  // namespace ebbtide::traffic
