#include "watch.hpp"

namespace ebbtide::traffic {
namespace {

constexpr CountPolicy http{.wait_for = WaitFor::http_requests};

TEST_CASE("a request on a kept connection is an arrival, at its own time") {
  Watch watch;
  auto wire = Wire{}.ask(-2s).answer(-2s);
  watch.awaited(0s, wire);
  CHECK_FALSE(watch.arrivals().last_request);
  watch.awaited(1500ms, wire.ask(1200ms).answer(1410ms));
  CHECK(watch.arrivals().last_request == 1200ms);
  CHECK(watch.arrivals().last_answer == 1410ms);
  CHECK(watch.arrivals().per_second == std::vector<Count>{0, 1});
  CHECK_FALSE(watch.arrivals().last_connection);
}

TEST_CASE("a connection too short for any listing is an arrival, and one that leaves is not") {
  Watch watch;
  const auto old = Wire{1}.ask(-2s).answer(-2s);
  watch.awaited(0s, old);
  watch.close(1s, old);
  auto remnant = old.at(1s, SocketState::fin_wait2);
  remnant.socket.inode = 0;
  watch.list(1s, {remnant});
  CHECK_FALSE(watch.arrivals().last_request);
  watch.close(1500ms, Wire{2}.ask(1490ms).answer(1495ms));
  watch.list(1500ms, {});
  CHECK(watch.arrivals().last_connection == 1490ms);
}

TEST_CASE("a connection, its handshake and its request are one visit") {
  Watch watch;
  watch.list(0s, {});
  auto wire = Wire{}.ask(3s).answer(3001ms);
  watch.awaited(3010ms, wire);
  watch.awaited(3035ms, wire.ask(3020ms).answer(3030ms));
  watch.awaited(3100ms, wire);
  CHECK_FALSE(watch.arrivals().last_request);  // One lone visit may be a probe's.
}

TEST_CASE("short messages that are never answered, as in a stream of log lines, are traffic") {
  Watch watch;
  Wire wire;
  for (Duration now = 0s; now <= 3s; now += 100ms) watch.awaited(now, wire.ask(now, 17));
  CHECK(watch.arrivals().last_request == 3s);
  CHECK(watch.tracker.callers().callers.at(0).count == 31);
}

TEST_CASE("a gRPC client's WINDOW_UPDATE after each piece of a stream is no request") {
  Watch watch{{.wait_for = WaitFor::requests}};
  auto wire = Wire{}.ask(-1s).answer(-900ms);
  ConnectionCount count = watch.list(0s, {wire.at(0s)});
  for (Duration now = 100ms; now <= 11s; now += 100ms) {
    count = watch.list(now + 5ms, {wire.answer(now).ask(now, now > 5s ? 48 : 26).at(now + 5ms)});
  }
  CHECK(count.busy.count == 1);
  CHECK(count.busy.oldest < 1s);
}

TEST_CASE("PINGs on an idle channel are no stream, but are recorded") {
  const std::uint32_t first = GENERATE(200, 17);
  Watch watch{{.wait_for = WaitFor::requests}};
  auto wire = Wire{}.ask(-1s, first).answer(-900ms);
  ConnectionCount count = watch.list(0s, {wire.at(0s)});
  for (Duration now = 300ms; now <= 11s; now += 300ms) {
    count = watch.list(now + 5ms, {wire.ask(now, 17).answer(now + 4ms).at(now + 5ms)});
  }
  CHECK(count.busy.count == 0);
  CHECK(watch.arrivals().last_request == 10800ms);
}

TEST_CASE("an idle channel that acknowledges the server's goodbye is in doubt, but not cut") {
  Watch watch{{.wait_for = WaitFor::requests}};
  auto wire = Wire{}.ask(-2s).answer(-1s);
  watch.list(10s, {wire.at(10s)});
  watch.tracker.note_signal(10s);
  watch.close(10010ms, wire.answer(10005ms).ask(10005ms, 17).answer(10005ms).server_acks());
  CHECK(watch.exit(10020ms).doubtful_ends == 1);
  CHECK(watch.report().requests_cut == 0);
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
  CHECK(watch.arrivals().last_request == 1s);
}

TEST_CASE("a datagram counts as a new connection") {
  Watch watch;
  watch.end.serves_udp = true;
  watch.list(0s, {});
  ++watch.totals.datagrams;
  watch.list(1s, {});
  CHECK(watch.arrivals().last_connection == 1s);
}

TEST_CASE("a given port that nobody has listened on has no count, unless it has had a client") {
  Watch watch;
  watch.end.given_ports_never_listened = true;
  watch.tracker.take({.end = watch.end});
  CHECK_FALSE(watch.report().count);
  watch.awaited(1s, Wire{});
  watch.close(2s, Wire{});
  CHECK(watch.list(2s, {}).awaited == 0);
}

TEST_CASE("once the backend has closed its ports, silence says nothing about its callers") {
  Watch watch;
  watch.list(0s, {});
  for (auto now = 100ms; now <= 3s; now += 100ms) {
    const auto id = static_cast<std::uint64_t>(now.count());
    watch.list(now, {}, {Wire{id}.ask(now).answer(now).at(now, SocketState::closed)});
  }
  const bool listens = GENERATE(false, true);
  watch.end.listens = listens;
  watch.list(9s, {});
  CHECK(watch.report().goes_on(watch.arrivals().last_request) == !listens);
}

TEST_CASE("a request from outside to another container is a neighbour's, and no arrival") {
  Watch watch;
  watch.list(0s, {});
  auto flow = Wire{}.ask(500ms).at(1s);
  flow.role = ConnectionRole::neighbour;
  flow.socket.remote.address = parse_address("10.0.0.7").value();
  const auto count = watch.list(1s, {flow});
  CHECK(std::tuple{count.awaited, count.unproven, count.neighbours.count} ==
        std::tuple{0U, 0U, 1U});
  CHECK(count.neighbours.oldest == 500ms);
  CHECK_FALSE(watch.arrivals().last_request);
}

TEST_CASE("silence proves nothing where requests could not be heard") {
  Watch watch;
  watch.list(0s, {});
  REQUIRE(watch.report().visibility == Visibility::full);
  std::vector<Flow> flows;
  auto visibility = Visibility::partial;
  SECTION("a connection with no counters") {
    flows = {{{.state = SocketState::established}}};
    visibility = Visibility::totals_only;
  }
  SECTION("a unix socket with no proxy") { watch.end.lacks_tcp = true; }
  watch.list(1s, flows);
  CHECK(watch.report().visibility == visibility);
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

TEST_CASE("in the first moments of a stop, an answer may be a stream's first piece") {
  Watch watch{http};
  const auto wire = Wire{}.ask(0s).answer(0s);
  CHECK(watch.awaited(1900ms, wire) == 1);
  CHECK(watch.awaited(2s, wire) == 0);
}

TEST_CASE("a slow request straight after an answer is told from a quick answer by its ACK") {
  Watch watch{http};
  auto wire = Wire{}.ask(-1s).answer(-1s);
  watch.awaited(0s, wire);
  watch.awaited(25ms, wire.ask(10ms).answer(10ms).ask(10ms));
  SECTION("the request is acknowledged apart") {
    watch.awaited(75ms, wire.server_acks());
    CHECK(watch.awaited(15s, wire) == 1);
    CHECK(watch.report().count->busy.oldest == 10ms);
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

TEST_CASE("a client that gives up was not cut, and one that closes after the server was") {
  const Count cut = GENERATE(0U, 1U);
  Watch watch;
  auto wire = Wire{}.ask(-1s);
  watch.awaited(0s, wire);
  watch.tracker.note_signal(0s);
  wire.client_closes().server_acks();
  if (cut > 0) wire.server_acks();
  watch.close(1s, wire);
  CHECK(watch.exit(1s).requests_cut == cut);
}

TEST_CASE("an unused connection is in doubt if the server ends it, and not if its client does") {
  // Tomcat makes and resets one as it stops, to wake its own acceptor.
  const auto doubts = GENERATE(0U, 1U);
  Watch watch;
  watch.list(0s, {});
  watch.tracker.note_signal(0s);
  auto unused = Wire{}.at(-1min, SocketState::closed);
  unused.socket.counters->bare_out = doubts;
  watch.list(1s, {}, {unused});
  CHECK(watch.exit(1s).doubtful_ends == doubts);
}

TEST_CASE("a stream that the server ends after its signal may have been cut") {
  const auto end = GENERATE(2010ms, 2400ms);
  Watch watch;
  auto wire = Wire{}.ask(0s).answer(0s);
  watch.awaited(0s, wire);
  watch.tracker.note_signal(0s);
  watch.awaited(1s, wire.answer(1s));
  watch.close(end, wire.answer(2s));
  CHECK(watch.exit(end).doubtful_ends == 1);
}

TEST_CASE("a connection with no counters that ends after the signal is in doubt") {
  const auto exit = GENERATE(20ms, 4000ms);
  Watch watch;
  const Flow unix_client{
      {.protocol = sys::Protocol::unix_domain, .state = SocketState::established}};
  watch.list(0s, {unix_client});
  watch.tracker.note_signal(5ms);
  watch.list(10ms, {});
  CHECK(watch.exit(exit).doubtful_ends == 1);
}

TEST_CASE("a goodbye just before the signal is no doubt, if the backend was seen to outlive it") {
  const bool listens = GENERATE(true, false);
  Watch watch;
  auto wire = Wire{}.ask(-2s).answer(-1s);
  watch.awaited(9s, wire);
  watch.close(9950ms, wire.ask(9949ms, 5));
  watch.end.listens = listens;
  watch.list(9990ms, {});
  watch.tracker.note_signal(10s);
  watch.end.listens = false;
  watch.list(10010ms, {});
  CHECK(watch.exit(10010ms).doubtful_ends == (listens ? 0 : 1));
}

TEST_CASE("a database's session counts while it may be running a statement") {
  constexpr CountPolicy sql{.wait_for = WaitFor::requests, .clients = Clients::sessions};
  CHECK(Watch{sql}.awaited(15s, tied()) == 1);
  CHECK(Watch{sql}.awaited(15s, tied().client_acks(-4960ms)) == 0);
  CHECK(Watch{sql}.awaited(15s, tied().client_acks(-1s)) == 1);
}

TEST_CASE("a waiting client always counts") {
  const auto policy =
      GENERATE(CountPolicy{http}, CountPolicy{.ignore_idle = 1s}, CountPolicy{WaitFor::requests});
  CHECK(Watch{policy}.awaited(15s, Wire{}.ask(-5s)) == 1);
  auto download = Wire{}.ask(-5s).answer(-4s).at(15s);
  download.socket.unacknowledged = 9;
  CHECK(Watch{policy}.list(15s, {download}).awaited == 1);
}

TEST_CASE("a connection that is not known to be idle counts until the safe sleep is over") {
  Watch watch{{.wait_for = WaitFor::requests, .safe_sleep = 10s}};
  const auto tls = Wire{}.ask(-5s, 517).answer(-5s).ask(-4s).answer(-3996ms);
  CHECK(watch.awaited(9s, tls) == 1);
  CHECK(watch.awaited(10s, tls) == 0);
  CHECK(watch.report().count->unproven == 1);
}

TEST_CASE("a probe that needed no handshake vouches for the young connections of its port") {
  const auto [port, unproven] = GENERATE(table<Port, Count>({{80, 0}, {9090, 1}}));
  Watch watch;
  const auto young = Wire{}.ask(-5s).answer(-4900ms).ask(-4s).answer(-3900ms);
  REQUIRE(watch.list(0s, {young.at(0s)}).unproven == 1);
  auto probe = Wire{2}.ask(990ms).answer(995ms).at(1s, SocketState::closed);
  probe.socket.local.port = port;
  watch.list(1s, {young.at(1s)}, {probe});
  CHECK(watch.list(2s, {young.at(2s)}).unproven == unproven);
}

TEST_CASE("a ClientHello that has only just been answered vouches for nothing") {
  Watch watch;
  auto tls = Wire{}.ask(0s, 517).answer(4ms);
  watch.awaited(10ms, tls);
  watch.awaited(35ms, tls.ask(20ms).answer(24ms));
  CHECK(watch.list(5s, {tls.at(5s)}).unproven == 1);
}

TEST_CASE(
    "a server's goodbye is no doubt on an idle connection, but is one on a waiting client's") {
  const Count waits = GENERATE(0U, 1U);
  Watch watch;
  auto wire = Wire{}.ask(-3s).answer(-2s);
  if (waits > 0) wire.ask(-1s);
  watch.awaited(0s, wire);
  watch.tracker.note_signal(0s);
  watch.close(10ms, wire.answer(5ms, 24));
  CHECK(watch.exit(10ms).doubtful_ends == waits);
}

TEST_CASE(
    "a client that leaves after the signal may have been sent away, unless it speaks HTTP/1") {
  const auto [bytes, doubts] = GENERATE(table<std::uint32_t, Count>({{13, 1}, {200, 0}}));
  Watch watch;
  auto wire = Wire{}.ask(-1s);
  watch.awaited(0s, wire);
  watch.tracker.note_signal(0s);
  watch.awaited(1s, wire.answer(1s, bytes));
  watch.close(2s, wire.client_closes().server_acks());
  CHECK(watch.exit(2s).doubtful_ends == doubts);
}

TEST_CASE("a client that has closed its side after its request may wait, or may have given up") {
  Watch watch{{.wait_for = WaitFor::requests}};
  const auto wire = Wire{}.ask(-1s).client_closes();
  watch.list(0s, {wire.at(0s, SocketState::close_wait)});
  CHECK(watch.report().count->busy.count == 1);
  CHECK(watch.report().count->waiting == 0);
  watch.tracker.note_signal(0s);
  watch.close(1s, wire);
  CHECK(watch.exit(1s).doubtful_ends == 1);
}

TEST_CASE("a client that has had no greeting is in doubt, whoever seems to have closed first") {
  Watch watch{{.wait_for = WaitFor::requests}};
  watch.list(0s, {});
  auto wire = Wire{}.connect(1s);
  watch.awaited(2s, wire);
  watch.tracker.note_signal(3s);
  watch.close(3s, wire.server_acks().client_closes().server_acks());
  CHECK(watch.exit(3s).doubtful_ends == 1);
}

TEST_CASE("a waiting client whose close event is late is in doubt") {
  Watch watch;
  watch.awaited(0s, Wire{}.ask(-1s));
  watch.tracker.note_signal(0s);
  watch.list(10ms, {});
  CHECK(watch.report().doubtful_ends == 1);
  CHECK(watch.exit(60ms).doubtful_ends == 1);
}

TEST_CASE("a heartbeat that an unknown server never answers is not a cut request") {
  Watch watch{{.wait_for = WaitFor::requests}};
  auto wire = Wire{}.ask(-9s).answer(-8s);
  watch.awaited(0s, wire);
  watch.awaited(5s, wire.ask(5s, 10));
  watch.tracker.note_signal(9s);
  watch.close(9s, wire);
  CHECK(watch.exit(9s).requests_cut == 0);
  CHECK(watch.report().doubtful_ends == 1);
}

TEST_CASE("datagrams at even intervals are not taken for a probe") {
  Watch watch;
  watch.end.serves_udp = true;
  for (Duration now = 0s; now <= 10s; now += 2s, ++watch.totals.datagrams) watch.list(now, {});
  CHECK(watch.arrivals().last_connection == 10s);
}

TEST_CASE("the peer with the longest request comes first, however many others are idle") {
  Watch watch;
  std::vector<Flow> flows;
  for (std::uint32_t id = 1; id <= 400; ++id) {
    const auto wire = id == 400 ? Wire{id}.ask(-50s) : Wire{id}.ask(-2s).answer(-1s);
    flows.push_back(wire.at(0s));
    flows.back().socket.remote = {Address::from_bytes(&id, 4), 51234};
  }
  watch.list(0s, flows);
  CHECK(watch.tracker.peers().at(0).busy_for == 50s);
  CHECK(watch.tracker.peers().at(0).busy_port == 51234);
}

TEST_CASE("a peer's idle time is not hidden by its one busy connection") {
  Watch watch;
  watch.list(0s, {Wire{1}.ask(-1s).at(0s), Wire{2}.ask(-8s).answer(-7s).at(0s)});
  const auto peer = watch.tracker.peers().at(0);
  CHECK(std::tuple{peer.connections, peer.waiting, peer.idle} == std::tuple{2U, 1U, 1U});
  CHECK(peer.idle_for == 7s);
}

TEST_CASE("a request is cut if its connection ends unanswered when the backend goes") {
  Watch watch;
  const auto wire = Wire{}.ask(-2s).answer(-2s).ask(-20ms);
  watch.awaited(0s, wire);
  watch.close(1s, wire);
  SECTION("not if the backend served on") {
    watch.list(1100ms, {});
    watch.tracker.note_signal(2s);
    CHECK(watch.exit(2s).requests_cut == 0);
  }
  SECTION("it exited by itself") { CHECK(watch.exit(1010ms).requests_cut == 1); }
  SECTION("it was killed, and its start script lived on") {
    watch.end.listens = false;
    watch.list(1100ms, {});
    watch.tracker.note_signal(9s);
    CHECK(watch.exit(9s).requests_cut == 1);
  }
}

TEST_CASE("a probe that comes after the signal, and is never answered, is only a doubt") {
  const auto [asked, cut] = GENERATE(table<Duration, Count>({{6s, 0}, {4s, 1}}));
  Watch watch;
  watch.list(0s, {});
  watch.tracker.note_signal(5s);
  const auto wire = Wire{}.ask(asked);
  watch.awaited(6100ms, wire);
  watch.close(7s, wire);
  CHECK(watch.exit(7s).requests_cut == cut);
  CHECK(watch.report().doubtful_ends == 1 - cut);
}

TEST_CASE("what the count let go is in doubt, and not reported as cut") {
  const auto bytes = GENERATE(17U, 100U);
  Watch watch{{.wait_for = WaitFor::requests}};
  const auto wire = Wire{}.ask(-3s, bytes).answer(-2s).ask(-1990ms, bytes);
  const auto awaited = watch.awaited(10s, wire);
  watch.tracker.note_signal(10s);
  watch.close(11s, wire);
  CHECK(awaited == (bytes == 17 ? 0 : 1));
  CHECK(watch.exit(11s).requests_cut == awaited);
  CHECK(watch.report().doubtful_ends == 1 - awaited);
}

TEST_CASE("neither an answer nor a goodbye is a cut request") {
  Watch watch;
  auto wire = Wire{}.ask(-1s);
  watch.awaited(0s, wire);
  watch.tracker.note_signal(0s);
  wire.answer(1s);
  SECTION("an answer") {}
  SECTION("a goodbye") { wire.ask(1999ms); }
  watch.close(2s, wire);
  CHECK(watch.exit(2s).requests_cut == 0);
}

}  // namespace
}  // namespace ebbtide::traffic
