#include "results.hpp"
#include "story.hpp"

namespace ebbtide {
namespace {

using Doubts = std::vector<Doubt>;

Story stopped(const GivenTiming& given = {}, Platform platform = Platform::kubernetes) {
  const auto timing = value_of(resolve_timing(given, platform));
  Story drain{{.timing = timing,
               .inputs = Inputs::kernel,
               .wait_for = WaitFor::requests,
               .socketless_timing = without_default_settling(timing, given)}};
  drain.at(0s, StopRequested{SIGTERM});
  return drain;
}

TrafficReport dense_until(Duration last, bool by_new_connections = true) {
  return {.arrivals = {.last_request = last,
                       .last_connection = by_new_connections ? std::optional{last} : std::nullopt,
                       .quiet_window = 100ms,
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

TEST_CASE("a delay below the sleep leaves early on evidence") {
  const auto [last, window, end] = GENERATE(table<Duration, Duration, Duration>(
      {{7s, 100ms, 8s}, {5s, 2500ms, 7500ms}, {500ms, 100ms, 3s}, {1s, 1h, 10s}}));
  auto drain = stopped({.delay = 3s});
  drain.watch_until(15s, {.arrivals = {.last_request = last, .quiet_window = window}});
  CHECK(drain.entered(Phase::count) == end);
}

TEST_CASE("and only on evidence") {
  auto drain = stopped({.delay = 3s});
  auto report = dense_until(1s);
  SECTION("too few arrivals") { report.arrivals.quiet_window.reset(); }
  SECTION("traffic that cannot be seen") { report.visibility = Visibility::partial; }
  SECTION("traffic whose rate cannot be seen") { report.visibility = Visibility::totals_only; }
  drain.watch_until(15s, report);
  CHECK(drain.entered(Phase::count) == 10s);
  const bool is_seen = report.visibility == Visibility::full;
  CHECK(drain.doubts() == (is_seen ? Doubts{} : Doubts{Doubt::traffic_unseen}));
  CHECK(drain.judged().traffic_ended.has_value() == is_seen);
}

TEST_CASE("the time before the first listing is not silence") {
  auto drain = stopped({.delay = 3s});
  auto report = dense_until(2s, false);
  report.watched_since = 2500ms;
  drain.watch_until(15s, report);
  CHECK(drain.entered(Phase::count) == 3500ms);
}

TEST_CASE("a given --settle is the quiet window, whatever the rate") {
  auto drain = stopped({.settle = 500ms}, Platform::host);
  drain.watch_until(5s, {.arrivals = {.last_request = 200ms}});
  CHECK(drain.entered(Phase::count) == 700ms);
}

TEST_CASE("outside a pod, auto takes a short look, and serves on while new connections come") {
  const auto [last, end] = GENERATE(table<Duration, Duration>({{-1s, 1s}, {2s, 3s}}));
  auto drain = stopped({.grace_period = 30s, .is_auto = true}, Platform::container);
  if (last > 0s) call_until(drain, last, true);
  if (last < 0s) drain.watch_until(5s, {});
  CHECK(drain.entered(Phase::count) == end);
}

TEST_CASE("only a batch job in an unused pod skips the sleep, and only if none is given") {
  using Sleep = std::optional<Duration>;
  const auto [visibility, sleep, end] =
      GENERATE(table<Visibility, Sleep, Duration>({{Visibility::never_used, Sleep{}, 10s},
                                                   {Visibility::no_socket, Sleep{}, 1ms},
                                                   {Visibility::no_socket, Sleep{4s}, 4s}}));
  auto drain = stopped({.sleep = sleep});
  drain.observe(1ms, {.visibility = visibility});
  drain.watch_until(15s, {.visibility = visibility});
  CHECK(drain.entered(Phase::count) == end);
  CHECK(drain.doubts().empty());
}

TEST_CASE("silence that nobody watched is no evidence") {
  auto drain = stopped({.delay = 3s});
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
