// Whole stops through the real Session: when the signal goes out, and what is said about it.

#include "catch.hpp"
#include "ebbtide/base/core/text.hpp"
#include "test_stop.hpp"

namespace ebbtide {
namespace {

using Doubts = std::vector<Doubt>;
using OnSignal = ModelServer::OnSignal;
constexpr auto elsewhere = TestStop::Where::elsewhere;

void add_probe_scraper_and_idle_pool(ModelServer& server) {
  server.requests({.when = 700ms, .peer = "10.0.0.1"}, 2s, 30s);
  server.requests({.when = -2600ms, .kept = 1, .peer = "10.0.0.2"}, 5s, 30s);
  for (std::uint64_t kept = 2; kept < 6; ++kept) server.request({.when = -20s, .kept = kept});
}

TEST_CASE("probes, a scraper and an idle pool cost neither time nor the verdict") {
  const std::string command = GENERATE("run", "drain");
  const auto sleep = GENERATE(3s, 10s);
  TestStop stop{command + " --preset auto --sleep " + format_duration(sleep)};
  add_probe_scraper_and_idle_pool(stop.server);
  stop.run();
  CHECK(stop.signalled_at() >= sleep);
  CHECK(stop.signalled_at() < sleep + 100ms);
  CHECK(stop.message().verdict.doubts == Doubts{});
}

TEST_CASE("limits leave the sleep as it is") {
  TestStop stop{std::string{"run --preset auto "} + GENERATE("--deadline 15s", "--max-delay 25s")};
  stop.run();
  CHECK(stop.signalled_at() >= 10s);
  CHECK(stop.signalled_at() < 10100ms);
  CHECK(stop.summary().sleep == 10s);
}

TEST_CASE("a short sleep loses nothing to a pooled balancer that has become slow") {
  TestStop stop{std::string{"run --preset auto --sleep "} + GENERATE("0", "3s")};
  stop.server.requests({.when = -1s, .kept = 1}, 50ms, 8s);
  stop.run();
  CHECK(stop.server.results.failed() == 0);
  CHECK(stop.signalled_at() < 9100ms);
  CHECK(contains(report::describe(stop.summary()), "traffic ended after 8.0s"));
}

TEST_CASE("a short sleep takes no pool that calls in bursts for a probe") {
  TestStop stop{"run --preset auto --sleep 3s"};
  stop.server.request({.when = -5s, .kept = 1});
  stop.server.request({.when = 100ms, .peer = "10.0.0.1"});
  for (Duration when = 310ms; when < 8s; when += 1100ms) {
    stop.server.requests({.when = when, .takes = 100us, .kept = 1}, 200us, when + 4ms);
  }
  stop.run();
  CHECK(stop.signalled_at() > 7s);
}

TEST_CASE("nor a steady stream that comes through several balancers in turn") {
  TestStop stop{"run --preset auto --sleep 3s"};
  Duration first = 50ms;
  for (const auto* const peer : {"10.0.1.1", "10.0.1.2", "10.0.1.3", "10.0.1.4"}) {
    stop.server.requests({.when = std::exchange(first, first + 250ms), .peer = peer}, 1s, 8s);
  }
  stop.run();
  CHECK(stop.signalled_at() > 8s);
}

TEST_CASE("a request with the size of HTTP/2's control frames is not an idle connection") {
  TestStop stop{"run --preset auto --sleep 3s"};
  stop.server.request({.when = -5s, .kept = 1});
  stop.server.request({.when = 500ms, .peer = "10.0.0.1"});
  stop.server.on_wire(1s, 1, [size = GENERATE(26U, 30U)](auto& wire) { wire.ask(1s, size); });
  stop.run();
  CHECK(stop.signalled_at() >= 10s);
  CHECK_FALSE(stop.summary().verdict.is_clean());
}

TEST_CASE("an upload whose last piece is answered in the same jiffy is not lost") {
  const bool client_acks_later = GENERATE(false, true);
  TestStop stop{"run --preset auto"};
  stop.server.on_wire(1s, 1, [](auto& wire) { wire.ask(1s); });
  stop.server.on_wire(1100ms, 1, [](auto& wire) { wire.ask(1100ms).server_acks().answer(1100ms); });
  if (client_acks_later)
    stop.server.on_wire(1140ms, 1, [](auto& wire) { wire.client_acks(1140ms); });
  stop.run();
  CHECK_FALSE(stop.summary().verdict.is_lost());
  CHECK((stop.signalled_at() < 10100ms) == client_acks_later);
}

TEST_CASE("a port on which nothing listens stretches a short sleep, and is not clean") {
  TestStop stop{"run --preset nginx --sleep 3s --port 81"};
  stop.listing = [&] {
    auto sample = stop.server.list();
    sample.end.value().given_ports_never_listened = true;
    return sample;
  };
  stop.run();
  CHECK(stop.signalled_at() >= 10s);
  CHECK(stop.summary().verdict.has(Doubt::traffic_unseen));
  CHECK_FALSE(stop.summary().traffic_ended);
}

TEST_CASE("a straggler is in the record and in the summary") {
  TestStop stop{"run --preset auto"};
  stop.server.requests({.when = -1s}, 25ms, 1s);
  stop.server.request({.when = 6500ms, .peer = "10.0.0.9"});
  stop.run();
  CHECK(stop.summary().traffic_ended == 6500ms);
  CHECK(stop.summary().record.callers.at(0).peer == parse_address("10.0.0.9"));
  CHECK(stop.summary().record.callers.at(0).port == 80);
  CHECK(contains(stop.log_text(), "traffic ended after 1.0s of a 10s sleep; 10.0.0.9 called"));
}

TEST_CASE("a client that has connected during the stop and had no greeting is not idle") {
  const auto [connected, is_probed, verdict] = GENERATE(table<Duration, bool, std::string_view>(
      {{6s, false, "unsure"}, {6s, true, "clean"}, {-1min, false, "clean"}}));
  TestStop stop{"run --preset auto"};
  // The kernel counts the server's FIN as it does an ACK.
  stop.server.on_wire(connected, 1,
                      [when = connected](auto& wire) { wire.connect(when).server_acks(); });
  if (is_probed) stop.server.request({.when = 1s, .peer = "10.0.0.1"});
  stop.run();
  CHECK(stop.summary().verdict.name() == verdict);
}

TEST_CASE("nginx and httpd get their second signal only when their time is nearly over") {
  const auto [preset, when] =
      GENERATE(table<std::string, Duration>({{"nginx", 27s}, {"httpd", 27s}, {"haproxy", 20s}}));
  TestStop stop{"run --preset " + preset};
  stop.server.on_signal = OnSignal::ignores;
  stop.server.request({.when = 1s, .kept = 1});
  stop.run(29s);
  CHECK(stop.signals.at(1) == TestStop::Sending{when, SIGTERM});
}

TEST_CASE("an upload in small, even pieces is waited for") {
  TestStop stop{"run --preset auto"};
  for (Duration when = -1s; when < 13s; when += 700ms) {
    stop.server.on_wire(when, 1, [when](auto& wire) { wire.ask(when, 100); });
  }
  stop.server.on_wire(13s, 1, [](auto& wire) { wire.answer(13s); });
  stop.run();
  CHECK(stop.signalled_at() >= 13s);
}

TEST_CASE("a lone request just after the stop request is not taken for a lack of lulls") {
  TestStop stop{"run --preset http --deadline 1m", elsewhere};
  stop.server.request({.when = -20ms, .kept = 1});
  stop.server.request({.when = 950ms, .takes = 10s});
  stop.run();
  CHECK(stop.server.results.failed() == 0);
}

/// A client that never leaves. One of its calls runs from 9.9s to 10.1s, and the next from 10.3s.
void add_pinned_client(ModelServer& server, bool is_grpc) {
  server.requests({.when = -900ms, .takes = 200ms, .kept = 1}, 400ms, 1min);
  if (!is_grpc) return;
  constexpr std::uint32_t ping = 17;
  server.on_wire(1s, 1, [](auto& wire) { wire.ask(1s, ping).answer(1s, ping); });
}

TEST_CASE("clients that never leave get a lull, and gRPC's get the very moment of the sleep") {
  const bool is_grpc = GENERATE(false, true);
  TestStop stop{"drain --preset auto"};
  stop.server.on_signal = OnSignal::finishes;
  add_pinned_client(stop.server, is_grpc);
  stop.run();
  CHECK((stop.signalled_at() < 10050ms) == is_grpc);
  CHECK(stop.signalled_at() < 10300ms);
  CHECK(stop.summary().outcome == Outcome::drained);
  CHECK(stop.message().verdict.name() == "unsure");
}

TEST_CASE("a long call is waited for beside gRPC clients that never leave") {
  TestStop stop{"run --preset auto"};
  add_pinned_client(stop.server, true);
  stop.server.request({.when = 8s, .takes = 7s, .kept = 2});
  stop.run();
  CHECK(stop.signalled_at() >= 15s);
  CHECK(stop.signalled_at() < 15100ms);
}

TEST_CASE("a gRPC call that comes late and alone is waited for") {
  TestStop stop{"run --preset auto"};
  stop.server.request({.when = -5s, .kept = 1});
  stop.server.on_wire(-4s, 1, [](auto& wire) { wire.ask(-4s, 300).answer(-4s); });
  stop.server.on_wire(1s, 1, [](auto& wire) { wire.ask(1s, 17).answer(1s, 17); });
  stop.server.request({.when = 9700ms, .takes = 3s, .kept = 1});
  stop.run();
  CHECK(stop.server.results.failed() == 0);
}

TEST_CASE("a program with no socket keeps the sleep, and a worker skips it") {
  const auto [preset, time, doubts] = GENERATE(table<std::string, Duration, Doubts>(
      {{"auto", 10s, {Doubt::traffic_unseen}}, {"worker", 0s, {}}}));
  TestStop stop{"run --preset " + preset};
  stop.server.has_socket = false;
  stop.run();
  CHECK(stop.signalled_at() >= time);
  CHECK(stop.signalled_at() < time + 100ms);
  CHECK(stop.summary().verdict.doubts == doubts);
}

TEST_CASE("requests that outlast the deadline are lost, under a hook as under the wrapper") {
  TestStop stop{std::string{GENERATE("run", "drain", "drain --pid 1")} + " --preset auto"};
  for (int i = 0; i < 3; ++i) stop.server.request({.when = -1s, .takes = 1min});
  stop.run();
  REQUIRE(stop.server.results.cut == 3);
  CHECK(stop.message().verdict.name() == "lost");
  CHECK(stop.message().verdict.requests_cut == 3);
}

TEST_CASE("a hook does not say lost of a server that goes on to finish those requests") {
  TestStop stop{"drain --preset auto"};
  stop.server.on_signal = OnSignal::finishes;
  stop.server.request({.when = -1s, .takes = 25s});
  stop.run();
  REQUIRE(stop.server.results.failed() == 0);
  CHECK(stop.summary().verdict.name() == "unsure");
  CHECK(stop.message().verdict.name() == "unsure");
}

TEST_CASE("a hook sees a request that comes after it has returned") {
  TestStop stop{"drain --preset auto"};
  stop.server.on_signal = OnSignal::ignores;
  stop.server.request({.when = 11s, .takes = 1min});
  stop.loop.schedule(12s, [&] { stop.server.exit(); });
  stop.run();
  CHECK(stop.summary().verdict.is_clean());
  CHECK(stop.message().verdict.has(Doubt::connections_left));
}

TEST_CASE("a message from before the signal is never clean") {
  TestStop stop{"drain --preset auto"};
  stop.run(5s);
  CHECK(stop.message().verdict.doubts == Doubts{Doubt::end_unseen});
}

TEST_CASE("a stop that never looked at the backend's sockets is not clean") {
  TestStop stop{"drain --url http://db/status", elsewhere};
  stop.source = [](Duration) { return Count{0}; };
  stop.run();
  CHECK(stop.summary().outcome == Outcome::drained);
  CHECK(stop.summary().verdict.doubts == Doubts{Doubt::traffic_unseen});
}

TEST_CASE("a server that dies of the stop request itself is not clean") {
  TestStop stop{"run --preset auto"};
  stop.loop.schedule(1ms, [&] { stop.server.exit(); });
  stop.run();
  CHECK(stop.summary().verdict.has(Doubt::cut_short));
}

TEST_CASE("signalling a leftover that has a client is not clean") {
  TestStop stop{"run --preset auto"};
  stop.server.on_signal = OnSignal::ignores;
  stop.server.request({.when = -5s, .kept = 1});
  stop.feed_at(20s, LeftoverSignalled{});
  stop.loop.schedule(20010ms, [&] { stop.server.exit(); });
  stop.run();
  CHECK(stop.summary().verdict.doubts == Doubts{Doubt::connections_left});
}

TEST_CASE("an open session of a database that cannot be asked is not clean") {
  TestStop stop{"run --preset mysql"};
  stop.server.request({.when = -5s, .kept = 1});
  stop.run();
  CHECK(stop.summary().verdict.doubts == Doubts{Doubt::sessions_open});
}

TEST_CASE("a statement that was sent straight after an answer is waited for") {
  TestStop stop{"run --preset mysql"};
  stop.server.on_wire(-3s, 1, [](auto& wire) {
    wire.ask(-4s, 9).server_acks().answer(-3s).ask(-3s, 30).server_acks();
  });
  stop.server.on_wire(14s, 1, [](auto& wire) { wire.answer(14s); });
  stop.run();
  CHECK(stop.signalled_at() >= 14s);
  CHECK(stop.signalled_at() < 14100ms);
}

TEST_CASE("MySQL's KILL can race with a new transaction, so a stop that used it is not clean") {
  const Count ended = GENERATE(0, 8);
  TestStop stop{"run --preset mysql --sql-client mysql"};
  stop.source = [](Duration) { return Count{0}; };
  stop.sessions = [&](Duration) { return SessionTotals{.ended = ended}; };
  stop.run();
  CHECK(stop.summary().verdict.doubts == (ended > 0 ? Doubts{Doubt::sessions_open} : Doubts{}));
}

TEST_CASE("a connection that closes during the listing that counts it prompts the next listing") {
  TestStop stop{"run --interval 10m --deadline 1h", elsewhere};
  const auto wire = traffic::Wire{}.ask(-2s).answer(-1s);
  // The count begins with the second listing.
  stop.listing = [&, number = 0]() mutable {
    auto sample = stop.server.list();
    if (++number <= 2) sample.flows = {wire.at(sample.time)};
    if (number == 2) sample.closes = {wire.at(sample.time, sys::SocketState::closed)};
    return sample;
  };
  stop.run();
  CHECK(stop.signalled_at().value() < 100ms);
}

TEST_CASE("a stop that has ended a session which never rested is not clean") {
  TestStop stop{"run --preset postgres"};
  stop.source = [](Duration) { return Count{0}; };
  stop.sessions = [](Duration) { return SessionTotals{.ended = 1, .may_lose_work = true}; };
  stop.run();
  CHECK(stop.summary().verdict.doubts == Doubts{Doubt::sessions_open});
}

TEST_CASE("a database that goes while a transaction is open is not clean, whatever has ended it") {
  TestStop stop{std::string{GENERATE("run", "drain --pid 1")} + " --preset postgres"};
  stop.server.on_signal = OnSignal::ignores;
  stop.source = [](Duration) { return Count{1}; };
  stop.sessions = [](Duration) { return SessionTotals{.in_transaction = 1}; };
  stop.loop.schedule(13s, [&] { stop.server.exit(); });
  stop.run();
  CHECK(stop.message().verdict.has(Doubt::sessions_open));
}

TEST_CASE("PostgreSQL is asked until it exits, so a late transaction that INT aborts is lost") {
  TestStop stop{"run --preset postgres"};
  stop.server.on_signal = OnSignal::ignores;
  stop.source = [](Duration now) { return Count{now < 15s ? 0U : 1U}; };
  stop.sessions = [&](Duration) {
    return SessionTotals{.in_transaction = !stop.polls.empty() && stop.polls.back() >= 15s};
  };
  stop.loop.schedule(20100ms, [&] { stop.server.exit(); });
  stop.run();
  CHECK(stop.summary().verdict.transactions_aborted == 1);
}

TEST_CASE("a hook's loss stays in its message while the database exits") {
  TestStop stop{std::string{"drain --preset postgres "} +
                GENERATE("", "--pid 1 --order count-first")};
  stop.server.on_signal = OnSignal::ignores;
  stop.source = [](Duration now) { return Count{now <= 20s ? 3U : 0U}; };
  stop.sessions = [](Duration now) {
    return SessionTotals{.in_transaction = now <= 20s ? 3U : 0U};
  };
  stop.loop.schedule(20300ms, [&] { stop.server.exit(); });
  stop.run();
  CHECK(stop.message().verdict.transactions_aborted == 3);
}

TEST_CASE("a wait for connections, or for nothing, ends no session of PostgreSQL") {
  const std::string wait = GENERATE("connections", "nothing");
  CHECK(TestStop::plan_of("run --preset postgres --wait-for " + wait).source == SourceKind::kernel);
}

TEST_CASE("a drain that joins PostgreSQL's stop goes on ending its sessions") {
  TestStop stop{"drain --pid 1 --preset postgres"};
  stop.source = [](Duration) { return Count{1}; };
  stop.feed_at(1s, Joined{});
  stop.run(2s);
  CHECK_FALSE(stop.polls.empty());
}

TEST_CASE("a stop call follows the count, also where the preset's signal would come first") {
  TestStop stop{"run --preset postgres --stop-exec pg_ctl"};
  stop.source = [](Duration now) { return now < 14s ? Count{1} : Count{0}; };
  stop.run();
  CHECK(stop.calls.at(0).when >= 14s);
}

TEST_CASE("sessions that vanish after a call or a harsh signal may have been aborted") {
  const std::string how = GENERATE("--stop-exec pg_ctl", "--signal INT");
  TestStop stop{"run --preset postgres --order signal-first " + how};
  stop.source = [](Duration) { return Count{0}; };
  stop.sessions = [](Duration) { return SessionTotals{}; };
  stop.run();
  CHECK(stop.summary().verdict.doubts == Doubts{Doubt::sessions_open});
}

TEST_CASE("one slow answer from a database does not make its open transaction look idle") {
  TestStop stop{"run --preset mysql --sql-client mysql"};
  stop.server.request({.when = -5s, .kept = 1});
  stop.source = [](Duration now) -> Reading {
    if (now >= 11s && now < 14s) return Error{"the client gave no answer within 1s"};
    return now < 15s ? Count{1} : Count{0};
  };
  stop.run();
  CHECK(stop.signalled_at() >= 15s);
}

TEST_CASE("PostgreSQL's first signal waits for a backup, up to the deadline") {
  const auto [length, signal, verdict] = GENERATE(table<Duration, Signal, std::string_view>(
      {{0s, SIGTERM, "clean"}, {14s, SIGTERM, "clean"}, {1h, SIGINT, "lost"}}));
  TestStop stop{"run --preset postgres"};
  const Duration ends = length;
  stop.source = [ends](Duration now) { return now < ends ? Count{1} : Count{0}; };
  stop.sessions = [ends](Duration now) {
    return SessionTotals{.in_transaction = now < ends ? 1U : 0U, .has_backup = now < ends};
  };
  stop.run();
  const auto due = std::clamp<Duration>(ends, 10s, 20s);
  CHECK(stop.signalled_at() >= due);
  CHECK(stop.signalled_at() < due + 200ms);
  CHECK(stop.signals.at(0).signal == signal);
  CHECK(stop.summary().verdict.name() == verdict);
}

TEST_CASE("it waits neither for transactions nor for a server that cannot be asked") {
  const auto reading = GENERATE(Reading{Count{3}}, Reading{Error{"titles are off"}});
  TestStop stop{"run --preset postgres"};
  stop.server.request({.when = -1s, .takes = 1h});
  stop.source = [&](Duration) { return reading; };
  stop.run();
  CHECK(stop.signalled_at().value() < 10100ms);
}

TEST_CASE("a database is asked only after the sleep, and its answer decides the verdict") {
  const Count stuck = GENERATE(0, 2);
  TestStop stop{"run --preset postgres --signal INT"};
  stop.server.request({.when = -5s, .kept = 1});
  stop.source = [&](Duration now) { return now < 11s ? 8 : stuck; };
  stop.sessions = [&](Duration) { return SessionTotals{8 - stuck, stuck}; };
  stop.run();
  CHECK(stop.polls.at(0) >= 10s);
  CHECK(stop.summary().sessions_ended == 8 - stuck);
  CHECK(stop.summary().verdict.transactions_aborted == stuck);
  CHECK(stop.summary().verdict.name() == (stuck > 0 ? "lost" : "clean"));
}

}  // namespace
}  // namespace ebbtide
