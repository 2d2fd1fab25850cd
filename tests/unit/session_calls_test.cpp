// Whole stops with announcements, stop calls and status pages.

#include <algorithm>

#include "catch.hpp"
#include "ebbtide/base/core/text.hpp"
#include "ebbtide/stop/drain/decisions.hpp"
#include "test_stop.hpp"

namespace ebbtide {
namespace {

using Calls = std::vector<TestStop::CallMade>;
using Doubts = std::vector<Doubt>;
constexpr auto elsewhere = TestStop::Where::elsewhere;

auto taking(Duration time, const Status& result = Done{}) {
  return [=](const Call&) { return std::pair{time, result}; };
}

auto count_until(Duration end) {
  return [=](Duration now) { return Reading{now < end ? 1U : 0U}; };
}

TEST_CASE("announcements are made one after the other, even if one fails") {
  TestStop stop{"run --notify-url http://a/ --notify-exec b --notify-url http://c/"};
  stop.call_result = taking(100ms, Error{"HTTP 500"});
  stop.run();
  CHECK(stop.calls ==
        Calls{{0s, "POST to http://a/"}, {100ms, "run b"}, {200ms, "POST to http://c/"}});
  CHECK(stop.summary().verdict.doubts == Doubts{Doubt::call_failed});
  CHECK(contains(stop.log_text(), "--notify-url failed (POST to http://c/): HTTP 500"));
}

TEST_CASE("an announcing command gets the time that the drain has, beside the sleep") {
  const auto [takes, signal] =
      GENERATE(table<Duration, Duration>({{3s, 10s}, {14s, 14s}, {1min, 20s}}));
  TestStop stop{"run --notify-exec flush"};
  stop.call_result = taking(takes);
  stop.run();
  CHECK(stop.signalled_at() >= signal);
  CHECK(stop.signalled_at() < signal + 100ms);
  CHECK(stop.summary().verdict.has(Doubt::call_failed) == (takes > 20s));
  CHECK(contains(stop.log_text(), "--notify-exec failed") == (takes > 20s));
}

TEST_CASE("a failed call does not leave --wait-exit holding the hook") {
  TestStop stop{std::string{"drain --pid 1 --wait-exit "} +
                GENERATE("--notify-url http://a/", "--stop-url http://a/")};
  stop.call_result = taking(10ms, Error{"HTTP 401"});
  stop.run();
  CHECK(stop.returned_at >= 10s);
  CHECK(stop.returned_at < 10100ms);
  CHECK(stop.summary().verdict.has(Doubt::call_failed));
}

TEST_CASE("a stop call comes after the count, and the signal after the call") {
  TestStop stop{"run --url http://a/ --stop-exec b"};
  stop.source = count_until(12s);
  stop.call_result = taking(2s);
  stop.run();
  REQUIRE(stop.calls.size() == 1);
  CHECK(stop.calls[0].when >= 12s);
  CHECK(stop.signalled_at() == stop.calls[0].when + 2s);
  CHECK(stop.summary().verdict.is_clean());
}

TEST_CASE("with signal-first it comes after the sleep, and the signal after the count") {
  TestStop stop{"run --url http://a/ --stop-exec b --order signal-first"};
  stop.source = count_until(12s);
  stop.run();
  CHECK(stop.calls == Calls{{10s, "run b"}});
  CHECK(stop.signalled_at() >= 12s);
  CHECK(stop.signals.size() == 1);
}

TEST_CASE("a stop call that hangs at the deadline leaves the server time to exit") {
  TestStop stop{"run --url http://a/ --stop-exec b"};
  stop.source = count_until(1h);
  stop.call_result = taking(1h);
  stop.run();
  CHECK(stop.calls == Calls{{20s, "run b"}});
  CHECK(stop.signalled_at() == 24s);
}

TEST_CASE("a stop call that outlasts the server that it stops has not failed") {
  TestStop stop{"run --stop-exec b"};
  stop.call_result = taking(5s);
  stop.loop.schedule(11s, [&] { stop.server.exit(); });
  stop.run();
  CHECK(stop.summary().verdict.is_clean());
  CHECK(contains(stop.log_text(), "no longer waiting for this call: run b"));
  CHECK_FALSE(contains(stop.log_text(), "failed"));
}

TEST_CASE("a call that has failed or never began is a doubt, although the server exits first") {
  const std::string calls =
      GENERATE("--stop-url http://fails/ --stop-exec slow", "--stop-exec slow --stop-exec b",
               "--notify-url http://fails/ --notify-exec slow");
  TestStop stop{"run " + calls};
  stop.call_result = [](const Call& call) {
    return call.url.empty() ? std::pair{Duration{15s}, Status{Done{}}}
                            : std::pair{Duration{10ms}, Status{Error{"HTTP 500"}}};
  };
  stop.loop.schedule(11s, [&] { stop.server.exit(); });
  stop.run();
  CHECK(stop.summary().verdict.has(Doubt::call_failed));
}

TEST_CASE("an announcement that outlasts the deadline abandons the drain, if that is asked for") {
  TestStop stop{"drain --pid 1 --signal TERM --notify-exec decommission --on-deadline abandon",
                elsewhere};
  stop.call_result = taking(1h);
  stop.run();
  CHECK(stop.signals.empty());
  CHECK(stop.summary().outcome == Outcome::deadline);
}

TEST_CASE("an abandoned drain names each announcement that it cannot take back") {
  TestStop stop{"drain --port 80 --notify-url http://a/ --notify-exec b"};
  stop.feed_at(1s, Interrupted{});
  stop.run();
  CHECK(contains(stop.log_text(), "not undone: POST to http://a/, run b"));
}

TEST_CASE("a second hook waits for the first one's stop call, and makes it only if that one died") {
  const auto after = GENERATE(drain::Turn::taken, drain::Turn::ours);
  TestStop stop{"drain --stop-exec b"};
  stop.stop_call_turn = [&](Duration now) { return now < 13s ? drain::Turn::busy : after; };
  stop.run();
  CHECK(stop.returned_at >= 13s);
  CHECK(stop.calls.size() == (after == drain::Turn::ours ? 1 : 0));
}

TEST_CASE("one time-out does not overrule a page that has just said 1") {
  TestStop stop{"drain --url http://127.0.0.1/ --port 80"};
  stop.source = [](Duration now) {
    return now > 11s && now < 12s ? Error{"timed out"} : count_until(16s)(now);
  };
  stop.run();
  CHECK(stop.returned_at >= 16s);
}

TEST_CASE("nor does the kernel stand in for a page that is slow from the start") {
  TestStop stop{"drain --url http://127.0.0.1/ --port 80"};
  stop.source = [](Duration now) {
    return now < 12s ? Error{"timed out", ErrorKind::timed_out} : count_until(16s)(now);
  };
  stop.run();
  CHECK(stop.returned_at >= 16s);
}

TEST_CASE("the kernel stands in for a page that has never answered, on a given port") {
  const auto [port, outcome] = GENERATE(
      table<std::string, Outcome>({{"--port 80", Outcome::drained}, {"", Outcome::unknown}}));
  TestStop stop{"drain --url http://127.0.0.1/ " + port};
  stop.run();
  CHECK(stop.summary().outcome == outcome);
}

TEST_CASE("the kernel does not stand in for one of several pages, since another may have work") {
  TestStop stop{"drain --url http://127.0.0.1/a --url http://127.0.0.1/b --port 80"};
  stop.run();
  CHECK(stop.summary().outcome == Outcome::unknown);
}

TEST_CASE("a hook writes its termination message once at the signal, whoever sends that") {
  TestStop stop{std::string{"drain "} + GENERATE("--pid 1 --signal TERM", "--port 80")};
  stop.run();
  const auto moment = stop.returned_at ? stop.returned_at : stop.signalled_at();
  CHECK(std::ranges::count(stop.messages_written, moment) == 1);
}

TEST_CASE("a backend that has never listened has nothing to wait for") {
  TestStop stop{"drain --url http://127.0.0.1:8000/metrics --metric running"};
  stop.server.has_socket = false;
  stop.run();
  CHECK(stop.returned_at < 10200ms);
  CHECK(stop.summary().outcome == Outcome::drained);
  CHECK(stop.summary().verdict.doubts == Doubts{Doubt::traffic_unseen});
}

TEST_CASE("an abandoned drain leaves the server unsignalled, and fails") {
  const auto* const line = "drain --pid 1 --preset nginx --on-deadline abandon";
  TestStop stop{line, elsewhere};
  stop.server.request({.when = -1s, .takes = 1h});
  stop.run();
  CHECK(stop.returned_at == 20s);
  CHECK(stop.signals.empty());
  CHECK(contains(stop.log_text(), "the backend was not signalled"));
  CHECK(drain::exit_code(TestStop::plan_of(line), stop.summary()) == ExitCode::deadline);
}

TEST_CASE("an extended deadline lets work finish") {
  TestStop stop{"drain --pid 1 --signal TERM", elsewhere};
  stop.server.request({.when = -1s, .takes = 1min});
  stop.feed_at(15s, Extended{1min});
  stop.run();
  CHECK(stop.server.results.answered == 1);
  CHECK(stop.summary().verdict.is_clean());
}

}  // namespace
}  // namespace ebbtide
