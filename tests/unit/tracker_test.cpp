#include "ebbtide/traffic/tracker.hpp"

#include "catch.hpp"

namespace ebbtide::traffic {
namespace {

using sys::SocketState;

/// One TCP connection, with counters that move as Linux moves them.
class Wire {
 public:
  explicit Wire(std::uint64_t id = 1) : id_(id) {}

  Wire& ask(Duration when, std::uint32_t bytes = 100) {
    counters_.bytes_in += bytes;
    received_ = acked_ = when;
    if (counters_.data_in++ == 0) ++counters_.bare_out;
    return *this;
  }
  Wire& answer(Duration when) {
    sent_ = acked_ = when;
    ++counters_.data_out;
    return *this;
  }
  Wire& server_acks() {
    ++counters_.bare_out;
    return *this;
  }
  Wire& client_closes() {
    ++counters_.bytes_in;
    return *this;
  }
  Wire& client_acks(Duration when) {
    acked_ = when;
    return *this;
  }

  Flow at(Duration now, SocketState state = SocketState::established) const {
    auto counters = counters_;
    counters.since_sent = now - sent_;
    counters.since_received = now - received_;
    counters.since_acked = now - acked_;
    return {{.state = state, .id = id_, .local = {.port = 80}, .inode = id_, .counters = counters}};
  }

 private:
  std::uint64_t id_;
  sys::TcpCounters counters_;
  Duration sent_ = -1min;
  Duration received_ = -1min;
  Duration acked_ = -1min;
};

/// A tracker, and a kernel whose rows the test writes.
struct Watch {
  explicit Watch(const CountPolicy& policy = {}) : tracker(policy, true) {}

  ConnectionCount list(Duration now, std::vector<Flow> flows, std::vector<Flow> closes = {}) {
    end.begun = now;
    end.totals_before = totals;
    totals.accepted += accepted_meanwhile;
    end.totals_after = totals;
    const Sample sample{
        .time = now, .flows = std::move(flows), .closes = std::move(closes), .end = end};
    REQUIRE(tracker.take(sample));
    return *report().count;
  }
  Count awaited(Duration now, const Wire& wire) { return list(now, {wire.at(now)}).awaited; }
  void close(Duration now, const Wire& wire) {
    tracker.take({.time = now, .closes = {wire.at(now, SocketState::closed)}});
  }
  const TrafficReport& report() const { return tracker.report(); }

  Tracker tracker;
  ListingEnd end{.hears_closes = true};
  sys::NetworkTotals totals{.accepted = 1};
  int accepted_meanwhile = 0;
};

constexpr CountPolicy http{.wait_for = WaitFor::http_requests};

/// It has been in use, and its last exchange left the two times tied.
Wire tied() { return Wire{}.ask(-9s).server_acks().answer(-8s).ask(-5s).answer(-5s); }

TEST_CASE("a request on a kept connection is an arrival, at its own time") {
  Watch watch;
  auto wire = Wire{}.ask(-2s).answer(-2s);
  watch.awaited(0s, wire);
  CHECK(watch.report().last_arrival == -2s);
  watch.awaited(1s, wire.ask(700ms).answer(710ms));
  CHECK(watch.report().last_arrival == 700ms);
  CHECK_FALSE(watch.report().last_connection);
}

TEST_CASE("a connection too short for any listing is an arrival, and one that leaves is not") {
  Watch watch;
  const auto old = Wire{1}.ask(-2s).answer(-2s);
  watch.awaited(0s, old);
  watch.close(1s, old);
  auto remnant = old.at(1s, SocketState::fin_wait2);
  remnant.socket.inode = 0;
  watch.list(1s, {remnant});
  CHECK(watch.report().last_arrival == -2s);
  watch.close(2s, Wire{2}.ask(1990ms).answer(1995ms));
  watch.list(2s, {});
  CHECK(watch.report().last_connection == 1990ms);
}

TEST_CASE("what cannot be seen counts as an arrival") {
  Watch watch;
  watch.list(0s, {});
  SECTION("lost close events") { watch.tracker.take({.time = 1s, .closes_lost = true}); }
  SECTION("a reset, which has no counters") {
    watch.tracker.take({.time = 1s, .closes = {Flow{}}});
  }
  SECTION("a connection that only the totals show") {
    watch.end.hears_closes = false;
    ++watch.totals.accepted;
  }
  SECTION("a datagram") {
    watch.end.serves_udp = true;
    ++watch.totals.datagrams;
  }
  watch.list(1s, {});
  CHECK(watch.report().last_arrival == 1s);
}

TEST_CASE("silence proves nothing where requests could not be heard") {
  Watch watch;
  watch.list(0s, {});
  REQUIRE(watch.report().visibility == Visibility::full);
  std::vector<Flow> flows;
  SECTION("a connection with no counters") { flows = {{{.state = SocketState::established}}}; }
  SECTION("a unix socket with no proxy") { watch.end.lacks_tcp = true; }
  watch.list(1s, flows);
  CHECK(watch.report().visibility == Visibility::partial);
}

TEST_CASE("a listing that raced with a reconnect is not a zero") {
  Watch watch;
  watch.accepted_meanwhile = 1;
  CHECK(watch.list(0s, {}).margin > 0);
  CHECK(watch.list(10ms, {}, {Wire{}.ask(5ms).at(10ms, SocketState::closed)}).margin > 0);
  CHECK(watch.list(20ms, {}).margin > 0);
  CHECK(watch.list(30ms, {}).margin == 0);
}

TEST_CASE("a listing during which nothing was accepted stands alone") {
  CHECK(Watch{}.list(0s, {}).margin == 0);
}

TEST_CASE("a connection that a listing skipped is not taken for closed at once") {
  Watch watch;
  watch.awaited(0s, Wire{});
  CHECK(watch.list(10ms, {}).margin == 1);
}

TEST_CASE("a listing that a pause interrupted is not a zero") {
  Watch watch;
  watch.end.longest_step = 3s;
  CHECK(watch.list(5s, {}).margin > 0);
}

TEST_CASE("a closed connection counts only while its client lacks data") {
  CHECK(is_in_use({.state = SocketState::fin_wait1, .unacknowledged = 2}));
  CHECK_FALSE(is_in_use({.state = SocketState::fin_wait1, .unacknowledged = 1}));
  CHECK_FALSE(is_in_use({.state = SocketState::fin_wait2}));
}

TEST_CASE(
    "for HTTP, an answered connection stops counting after a pause that a stream might make") {
  Watch watch{http};
  auto wire = Wire{}.ask(0s).answer(0s);
  CHECK(watch.awaited(1400ms, wire) == 1);
  SECTION("it was a whole answer") { CHECK(watch.awaited(1500ms, wire) == 0); }
  SECTION("it was a stream, which counts until the doubt limit") {
    CHECK(watch.awaited(9s, wire.answer(1400ms)) == 1);
    CHECK(watch.awaited(10s, wire) == 0);
  }
}

TEST_CASE("a slow request straight after an answer is told from a quick answer by its ACK") {
  Watch watch{http};
  auto wire = Wire{}.ask(-1s).answer(-1s);
  watch.awaited(0s, wire);
  watch.awaited(25ms, wire.ask(10ms).answer(10ms).ask(10ms));
  SECTION("the request is acknowledged apart") {
    watch.awaited(75ms, wire.server_acks());
    CHECK(watch.awaited(15s, wire) == 1);
    CHECK(watch.report().count->oldest_request == 10ms);
  }
  SECTION("no such ACK comes") { CHECK(watch.awaited(2s, wire) == 0); }
}

TEST_CASE("the rest of one answer is not taken for the answer to the next request") {
  Watch watch{http};
  auto wire = Wire{}.ask(0s).answer(0s);
  watch.awaited(25ms, wire);
  watch.awaited(125ms, wire.answer(100ms).ask(100ms));
  watch.awaited(150ms, wire.server_acks());
  CHECK(watch.awaited(3s, wire) == 1);
}

TEST_CASE("one upload is traffic, but no sign that traffic is dense") {
  Watch watch;
  Wire wire;
  for (Duration now = 0s; now <= 2s; now += 25ms) watch.awaited(now, wire.ask(now));
  CHECK(watch.report().last_arrival == 2s);
  CHECK_FALSE(watch.report().quiet_window);
}

TEST_CASE("a client that gives up was not cut, and one that closes after the server was") {
  const Count cut = GENERATE(0U, 1U);
  Watch watch;
  auto wire = Wire{}.ask(-1s);
  watch.awaited(0s, wire);
  watch.tracker.count_losses_from(0s);
  wire.client_closes().server_acks();
  if (cut > 0) wire.server_acks();
  watch.close(1s, wire);
  CHECK(watch.report().requests_cut == cut);
}

TEST_CASE("a stream that ends in one of its pauses may have been cut") {
  const auto [end, is_doubtful] =
      GENERATE(table<Duration, bool>({{2010ms, false}, {2400ms, true}}));
  Watch watch;
  auto wire = Wire{}.ask(0s).answer(0s);
  watch.awaited(0s, wire);
  watch.tracker.count_losses_from(0s);
  watch.close(end, wire.answer(2s));
  CHECK(watch.report().last_doubtful_end.has_value() == is_doubtful);
}

TEST_CASE("a tie from before the first sample stays unsure, unless the client acknowledged later") {
  const auto policy = GENERATE(CountPolicy{http}, CountPolicy{.ignore_idle = 1s});
  CHECK(Watch{policy}.awaited(0s, tied()) == 1);
  CHECK(Watch{policy}.awaited(10s, tied()) == 0);
  CHECK(Watch{policy}.awaited(0s, tied().client_acks(-4960ms)) == 0);
  CHECK(Watch{policy}.awaited(0s, tied().client_acks(-1s)) == 1);
}

TEST_CASE("a waiting client always counts") {
  const auto policy =
      GENERATE(CountPolicy{http}, CountPolicy{.ignore_idle = 1s}, CountPolicy{WaitFor::requests});
  CHECK(Watch{policy}.awaited(15s, Wire{}.ask(-5s)) == 1);
  auto download = Wire{}.ask(-5s).answer(-4s).at(15s);
  download.socket.unacknowledged = 9;
  CHECK(Watch{policy}.list(15s, {download}).awaited == 1);
}

TEST_CASE("for an unknown protocol, every connection counts until the doubt limit") {
  Watch watch{{WaitFor::requests}};
  const auto wire = Wire{}.ask(-5s).answer(-4s);
  CHECK(watch.awaited(9s, wire) == 1);
  CHECK(watch.awaited(10s, wire) == 0);
  CHECK(watch.report().count->unfinished == 1);
}

TEST_CASE("for an unknown protocol, a few bytes straight after an answer are not a long request") {
  const auto [when, bytes, awaited] = GENERATE(
      table<Duration, std::uint32_t, Count>({{1004ms, 17, 0}, {1004ms, 100, 1}, {1500ms, 17, 1}}));
  Watch watch{{WaitFor::requests}};
  auto wire = Wire{}.ask(0s).answer(1s);
  watch.awaited(1s, wire);
  CHECK(watch.awaited(10s, wire.ask(when, bytes)) == awaited);
}

TEST_CASE("a peer's idle time is not hidden by its one busy connection") {
  Watch watch;
  watch.list(0s, {Wire{1}.ask(-1s).at(0s), Wire{2}.ask(-8s).answer(-7s).at(0s)});
  const auto peer = watch.tracker.peers().at(0);
  CHECK(std::tuple{peer.connections, peer.waiting, peer.idle} == std::tuple{2U, 1U, 1U});
  CHECK(peer.idle_for == 7s);
}

TEST_CASE("a request is cut if its connection ends unanswered after the signal") {
  Watch watch;
  auto wire = Wire{}.ask(-2s).answer(-2s).ask(-20ms);
  watch.awaited(0s, wire);
  Count cut = 0;
  SECTION("the client gave up earlier") { watch.close(1ms, wire); }
  SECTION("the backend's exit came first, and was noticed later") {
    watch.close(3ms, wire);
    cut = 1;
  }
  watch.tracker.count_losses_from(2ms);
  CHECK(watch.report().requests_cut == cut);
}

TEST_CASE("what was let go as an idle channel's reply is not reported as a cut request") {
  const auto bytes = GENERATE(17U, 100U);
  Watch watch{{.wait_for = WaitFor::requests}};
  const auto wire = Wire{}.ask(-3s, bytes).answer(-2s).ask(-1990ms, bytes);
  const auto awaited = watch.awaited(10s, wire);
  watch.tracker.count_losses_from(10s);
  watch.close(11s, wire);
  CHECK(awaited == (bytes == 17 ? 0 : 1));
  CHECK(watch.report().requests_cut == awaited);
  CHECK(watch.report().last_doubtful_end.has_value() == (awaited == 0));
}

TEST_CASE("neither an answer nor a goodbye is a cut request") {
  Watch watch;
  auto wire = Wire{}.ask(-1s);
  watch.awaited(0s, wire);
  watch.tracker.count_losses_from(0s);
  wire.answer(1s);
  SECTION("an answer") {}
  SECTION("a goodbye") { wire.ask(1999ms); }
  watch.close(2s, wire);
  CHECK(watch.report().requests_cut == 0);
}

}  // namespace
}  // namespace ebbtide::traffic
