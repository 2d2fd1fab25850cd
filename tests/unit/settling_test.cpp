#include "catch.hpp"
#include "ebbtide/core/arrival_log.hpp"
#include "story.hpp"

namespace ebbtide {
namespace {

using Doubts = std::vector<Doubt>;

constexpr Timing in_a_pod{3s, 1s, 10s, 20s, 8s, 10s, true};
constexpr Timing for_an_hour{3s, 1s, 30min, 1h, 8s, 10s, true};

Story stopped(const Timing& timing) {
  Story drain{{.timing = timing, .inputs = Inputs::kernel, .socketless_timing = Timing{}}};
  drain.at(0s, StopRequested{SIGTERM});
  return drain;
}

TEST_CASE("settling ends one quiet window after the last request, and not before the delay") {
  const auto [last, window, end] = GENERATE(table<Duration, Duration, Duration>(
      {{7s, 100ms, 8s}, {5s, 2500ms, 7500ms}, {500ms, 100ms, 3s}, {-200ms, 100ms, 3s}}));
  auto drain = stopped(in_a_pod);
  drain.watch_until(15s, {.last_arrival = last, .quiet_window = window});
  CHECK(drain.entered(Phase::count) == end);
  CHECK(drain.doubts().empty());
}

TEST_CASE("the time before the first listing is not silence") {
  auto drain = stopped(in_a_pod);
  drain.watch_until(15s, {.watched_since = 2500ms, .last_arrival = -1s, .quiet_window = 100ms});
  CHECK(drain.entered(Phase::count) == 3500ms);
}

TEST_CASE("without evidence, settling ends at the doubt limit, however far the deadline is") {
  auto drain = stopped(GENERATE(in_a_pod, for_an_hour));
  SECTION("sparse traffic") {
    drain.watch_until(15s, {.last_arrival = 1s, .last_connection = 1s});
    CHECK(drain.doubts() == Doubts{Doubt::sparse_traffic});
  }
  SECTION("traffic that cannot be seen") {
    drain.watch_until(15s,
                      {.visibility = Visibility::partial, .last_arrival = 1s, .quiet_window = 1s});
    CHECK(drain.doubts() == Doubts{Doubt::traffic_unseen});
  }
  SECTION("a websocket that keeps talking") {
    drain.watch_until(15s, {.last_arrival = 9900ms, .quiet_window = 1s});
    CHECK(drain.doubts() == Doubts{Doubt::still_arriving});
  }
  CHECK(drain.entered(Phase::count) == 10s);
}

TEST_CASE("new connections hold settling beyond the doubt limit") {
  auto drain = stopped(for_an_hour);
  for (auto now = 0ms; now <= 15s; now += 500ms) {
    drain.observe(now, {.last_arrival = now, .last_connection = now, .quiet_window = 2s});
  }
  drain.watch_until(1min, {.last_arrival = 15s, .last_connection = 15s, .quiet_window = 2s});
  CHECK(drain.entered(Phase::count) == 17s);
}

TEST_CASE("a given --settle is the quiet window, whatever the rate") {
  auto drain = stopped({.settle = 500ms});
  drain.watch_until(5s, {.last_arrival = 200ms});
  CHECK(drain.entered(Phase::count) == 700ms);
}

TEST_CASE("a server that never had a client waits for the delay, and a batch job not at all") {
  const auto [visibility, end] = GENERATE(
      table<Visibility, Duration>({{Visibility::never_used, 3s}, {Visibility::no_socket, 1ms}}));
  auto drain = stopped(in_a_pod);
  drain.observe(1ms, {.visibility = visibility});
  drain.watch_until(15s, {.visibility = visibility});
  CHECK(drain.entered(Phase::count) == end);
  CHECK(drain.doubts().empty());
}

TEST_CASE("silence that nobody watched is no evidence") {
  auto drain = stopped(in_a_pod);
  drain.observe(1s, {.last_arrival = 1s, .quiet_window = 1s});
  drain.at(6s);
  CHECK(drain.phase() == Phase::settle);
  SECTION("nor is a report from before a pause") {
    drain.at(9s, Observed{{.as_of = 6s, .completed = 6s, .last_arrival = 1s, .quiet_window = 1s}});
    CHECK(drain.phase() == Phase::settle);
  }
  SECTION("a fresh report is") {
    drain.observe(6s, {.last_arrival = 1s, .quiet_window = 1s});
    CHECK(drain.phase() == Phase::count);
  }
}

ArrivalLog arrivals(Duration from, Duration until, Duration gap, ArrivalLog log = {}) {
  for (auto when = from; when <= until; when += gap) log.note(when, parse_address("::1").value());
  return log;
}

TEST_CASE("the quiet window follows the rate") {
  CHECK(arrivals(0s, 2s, 20ms).quiet_window(0s, {}).value() < 1s);
  CHECK(arrivals(0s, 4s, 400ms).quiet_window(0s, {}).value() > 2s);
  CHECK(arrivals(0s, 6s, 1500ms).quiet_window(0s, {}).value() > 10s);
  CHECK_FALSE(ArrivalLog{}.quiet_window(0s, {100}));
}

TEST_CASE("a burst counts as one arrival") {
  CHECK(arrivals(1s, 1200ms, 10ms).quiet_window(0s, {}).value() > 10s);
  CHECK_FALSE(arrivals(0s, 200ms, 10ms).quiet_window(0s, {20}));
}

TEST_CASE("a hook that starts after the last arrival goes by the recent past") {
  CHECK(arrivals(-5s, -300ms, 20ms).quiet_window(0s, {}).value() < 1s);
  CHECK_FALSE(arrivals(-9s, -5s, 20ms).quiet_window(0s, {}));
}

TEST_CASE("an average counts only where the latest arrivals bear it out") {
  CHECK(arrivals(20ms, 100ms, 40ms).quiet_window(0s, {25}) == 0s);
  CHECK_FALSE(arrivals(20ms, 100ms, 40ms).quiet_window(0s, {2}));
  CHECK_FALSE(arrivals(100ms, 100ms, 1s).quiet_window(0s, {25}));
  CHECK(arrivals(1s, 2s, 1s).quiet_window(0s, {500}).value() > 10s);
}

TEST_CASE("the average of a busy day does not vouch for the traffic of a quiet night") {
  SECTION("fewer arrivals, for a long time") {
    CHECK(arrivals(0s, 6s, 300ms).quiet_window(0s, {20}).value() > 0s);
    CHECK(arrivals(0s, 900ms, 300ms).quiet_window(0s, {20}) == 0s);
  }
  SECTION("two arrivals that happen to be close") {
    const auto earlier = arrivals(-9s, -3s, 3s);
    CHECK(arrivals(0s, 100ms, 100ms, earlier).quiet_window(0s, {20}).value() > 10s);
    CHECK(arrivals(0s, 200ms, 100ms, earlier).quiet_window(0s, {20}) == 0s);
  }
}

TEST_CASE("a peer is regular only if it comes alone, and at even intervals") {
  CHECK(arrivals(0s, 5s, 1s).regular_peer() == parse_address("::1"));
  CHECK_FALSE(arrivals(7s, 7s, 1s, arrivals(0s, 5s, 1s)).regular_peer());
  auto shared = arrivals(0s, 5s, 1s);
  shared.note(4500ms, parse_address("::2").value());
  CHECK_FALSE(shared.regular_peer());
}

}  // namespace
}  // namespace ebbtide
