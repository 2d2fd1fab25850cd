#include "results.hpp"
#include "story.hpp"

namespace ebbtide {
namespace {

using Doubts = std::vector<Doubt>;

Story stopped(const GivenTiming& given = {}, Platform platform = Platform::kubernetes,
              Serving serving = Serving::maybe) {
  Story drain{{.timing = value_of(resolve_timing(given, platform, serving)),
               .inputs = Inputs::kernel,
               .wait_for = WaitFor::requests}};
  drain.at(0s, StopRequested{SIGTERM});
  return drain;
}

TrafficReport dense_until(Duration last, bool by_new_connections = true) {
  return {.arrivals = {.last_request = last,
                       .last_connection = by_new_connections ? std::optional{last} : std::nullopt,
                       .last_call = last,
                       .ending_silence = 250ms}};
}

void call_until(Story& drain, Duration end, bool by_new_connections) {
  for (Duration now = 0s; now <= end; now += 100ms)
    drain.observe(now, dense_until(now, by_new_connections));
  drain.watch_until(std::max<Duration>(end, 16s), dense_until(end, by_new_connections));
}

TEST_CASE("however soon the traffic ends, the backend serves for the whole sleep") {
  auto drain = stopped();
  call_until(drain, 1200ms, true);
  CHECK(drain.entered(Phase::count) == 10s);
  CHECK(drain.doubts().empty());
  CHECK(drain.judged().traffic_ended == 1200ms);
}

TEST_CASE("a quiet night is clean") {
  auto drain = stopped();
  drain.watch_until(15s, {});
  CHECK(drain.entered(Phase::count) == 10s);
  CHECK(drain.doubts().empty());
  CHECK(drain.judged().traffic_ended == 0s);
}

TEST_CASE("new connections hold settling beyond the sleep, up to the max-delay") {
  const auto [last, end] = GENERATE(table<Duration, Duration>({{13s, 14s}, {30s, 15s}}));
  auto drain = stopped();
  call_until(drain, last, true);
  CHECK(drain.entered(Phase::count) == end);
}

TEST_CASE("requests on kept connections do not, and they raise a doubt") {
  auto drain = stopped({.deadline = 1h});
  for (Duration now = 0s; now <= 11s; now += 100ms) drain.observe(now, dense_until(now, false));
  CHECK(drain.entered(Phase::count) == 10s);
  CHECK(drain.doubts() == Doubts{Doubt::still_arriving});
}

TEST_CASE("sparse connections hold it for as long as their pauses may be") {
  auto drain = stopped();
  drain.watch_until(
      20s, {.arrivals = {.last_request = 9s, .last_connection = 9s, .ending_silence = 3s}});
  CHECK(drain.entered(Phase::count) == 12s);
  CHECK(drain.doubts().empty());
}

TEST_CASE("clients that come back after a stall are served on") {
  auto drain = stopped();
  auto stalled = dense_until(8500ms);
  stalled.count = ConnectionCount{.awaited = 8, .busy = {8, 8500ms}};
  drain.watch_until(10500ms, stalled);
  REQUIRE(drain.phase() == Phase::count);
  drain.watch_until(20s, dense_until(10500ms));
  CHECK(drain.entered(Phase::signal) == 11500ms);
}

TEST_CASE("a short sleep stretches to 10s while requests come on kept connections") {
  const auto [last, end] = GENERATE(table<Duration, Duration>({{1s, 3s}, {7s, 8s}, {30s, 10s}}));
  auto drain = stopped({.sleep = 3s});
  call_until(drain, last, false);
  CHECK(drain.entered(Phase::count) == end);
}

TEST_CASE("it also stretches where traffic cannot be seen") {
  auto drain = stopped({.sleep = 3s});
  drain.watch_until(15s, {.visibility = Visibility::partial});
  CHECK(drain.entered(Phase::count) == 10s);
  CHECK(drain.doubts() == Doubts{Doubt::traffic_unseen});
  CHECK_FALSE(drain.judged().traffic_ended);
}

TEST_CASE("outside a pod, auto takes a short look, and serves on while new connections come") {
  const auto [last, end] = GENERATE(table<Duration, Duration>({{-1s, 1s}, {2s, 3s}}));
  auto drain = stopped({.grace_period = 30s}, Platform::container, Serving::surely);
  if (last > 0s) call_until(drain, last, true);
  if (last < 0s) drain.watch_until(5s, {});
  CHECK(drain.entered(Phase::count) == end);
}

TEST_CASE("a program with no socket keeps the sleep, and its work is unseen") {
  auto drain = stopped();
  drain.watch_until(15s, {.visibility = Visibility::no_socket});
  CHECK(drain.entered(Phase::count) == 10s);
  CHECK(drain.doubts() == Doubts{Doubt::traffic_unseen});
}

TEST_CASE("a first listing that is late is followed by a second of watching") {
  auto drain = stopped({.sleep = 1s});
  drain.at(2s);
  drain.watch_until(15s, {.watched_since = 2s});
  CHECK(drain.entered(Phase::count) == 3s);
}

TEST_CASE("silence that nobody watched is no evidence") {
  auto drain = stopped({.sleep = 3s});
  auto report = dense_until(1s);
  drain.observe(1s, report);
  drain.at(6s);
  CHECK(drain.phase() == Phase::settle);
  SECTION("nor is a report from before a pause") {
    report.as_of = report.completed = 6s;
    drain.at(9s, Observed{report});
    CHECK(drain.phase() == Phase::settle);
  }
  SECTION("a fresh report is") {
    drain.observe(6s, report);
    CHECK(drain.phase() == Phase::count);
  }
}

TEST_CASE("a request that another container is serving holds settling, up to the deadline") {
  const auto [answered, end] = GENERATE(table<Duration, Duration>({{17s, 17s}, {25s, 20s}}));
  auto drain = stopped();
  drain.watch_until(answered - 1ms, {.count = ConnectionCount{.neighbours = {1, 9s}}});
  drain.observe(answered, {});
  CHECK(drain.entered(Phase::count) == end);
}

TEST_CASE("a container that is to outlive another is held, up to the deadline") {
  const auto [held, end] = GENERATE(table<Duration, Duration>({{5s, 10s}, {17s, 17s}, {25s, 20s}}));
  auto drain = stopped();
  drain.at(1s, HeldUntil{held});
  drain.watch_until(1min, {});
  CHECK(drain.entered(Phase::count) == end);
}

}  // namespace
}  // namespace ebbtide
