// Whole stops with --stable-for.

#include "catch.hpp"
#include "test_stop.hpp"

namespace ebbtide {
namespace {

TEST_CASE("a gap in the work, or a time when the count is unknown, starts --stable-for again") {
  for (const Reading& setback : {Reading{1}, Reading{Error{"HTTP 500"}}}) {
    TestStop stop{"run --url http://a/ --sleep 0 --stable-for 5s --deadline 1m"};
    stop.source = [&](Duration now) {
      return now < 2s ? Reading{1} : now >= 6s && now < 7s ? setback : Reading{0};
    };
    stop.run();
    CHECK(stop.signalled_at() >= 12s);
    CHECK(stop.signalled_at() < 12200ms);
  }
}

TEST_CASE("a count that has not lasted for --stable-for has not been met at the deadline") {
  const bool abandons = GENERATE(false, true);
  TestStop stop{std::string{"drain --pid 1 --signal TERM --url http://a/ --stable-for 10s "} +
                    "--deadline 3s --on-deadline " + (abandons ? "abandon" : "fail"),
                TestStop::Where::elsewhere};
  stop.source = [](Duration now) { return now < 2s ? Count{1} : Count{0}; };
  stop.run();
  CHECK(stop.signals.empty() == abandons);
  CHECK(stop.summary().outcome == Outcome::deadline);
  CHECK(stop.summary().verdict.has(Doubt::connections_left));
}

TEST_CASE("a client that comes back within --stable-for is served") {
  for (const std::string wait_for : {"connections", "requests"}) {
    TestStop stop{"run --sleep 0 --max-delay 0 --stable-for 10s --deadline 1m --wait-for " +
                  wait_for};
    stop.server.request({.when = -1s, .takes = 5s});
    stop.server.request({.when = 12s, .takes = 3s});
    stop.run();
    CHECK(stop.server.results.answered == 2);
    CHECK(stop.signalled_at() >= 25s);
    CHECK(stop.signalled_at() < 26s);
  }
}

TEST_CASE("--stable-for does not outlast the deadline") {
  TestStop stop{"run --url http://a/ --sleep 0 --stable-for 1m --deadline 20s"};
  stop.source = [](Duration) { return Reading{0}; };
  stop.run();
  CHECK(stop.signalled_at() == 20s);
}

}  // namespace
}  // namespace ebbtide
