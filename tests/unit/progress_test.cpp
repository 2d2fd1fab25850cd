// What a long drain says while it waits.

#include "catch.hpp"
#include "ebbtide/base/core/text.hpp"
#include "ebbtide/base/report/frame.hpp"
#include "ebbtide/stop/drain/keys.hpp"
#include "ebbtide/stop/report/peers.hpp"
#include "test_stop.hpp"

namespace ebbtide {
namespace {

using Lines = std::vector<std::string>;

Lines lines_with(const TestStop& stop, std::string_view part) {
  Lines found;
  const auto log = stop.log_text();
  for (const auto line : split(log, "\n")) {
    if (contains(line, part)) found.emplace_back(line.substr(line.find(' ') + 1));
  }
  return found;
}

TEST_CASE("every half minute, a drain says who holds it and how long remains") {
  TestStop stop{"run --preset http --sleep 1s --deadline 5m"};
  stop.server.request({.when = -2s, .kept = 1, .peer = "10.0.0.9"});
  stop.server.request({.when = 0s, .takes = 70s, .peer = "10.0.3.7"});
  stop.run();
  const auto lines = lines_with(stop, "still waiting");
  REQUIRE(lines.size() == 2);
  CAPTURE(lines);
  CHECK(lines[0].starts_with(
      "still waiting, 4m30s left: 1 running request; 1 idle connection; 10.0.3.7"));
  CHECK(contains(lines[0], "has been busy on port 80 for"));
  CHECK(lines[1].starts_with("still waiting, 4m left: "));
}

TEST_CASE("idle connections that hold a drain are named, with the remedy") {
  TestStop stop{"run --sleep 1s --deadline 40s --wait-for connections"};
  stop.server.request({.when = -2s, .kept = 1, .peer = "10.0.0.9"});
  stop.run();
  const auto line = lines_with(stop, "still waiting").at(0);
  CHECK(line.starts_with("still waiting, 10s left: 1 connection left on port 80 from 10.0.0.9"));
  CHECK(line.ends_with("see --wait-for"));
}

TEST_CASE("idle connections are not called none") {
  TestStop stop{"run --preset http --sleep 5s"};
  for (std::uint64_t id = 1; id <= 10; ++id) stop.server.request({.when = -2s, .kept = id});
  stop.run();
  CHECK(lines_with(stop, "0 running requests; 10 idle connections").size() == 1);
}

TEST_CASE("a page's count has the name of its field, and its failure is repeated") {
  TestStop stop{"run --url http://a/ --field calls --sleep 0 --deadline 70s"};
  stop.source = [](Duration now) { return now < 45s ? Reading{3} : Error{"HTTP 500"}; };
  stop.run();
  CHECK(lines_with(stop, "still waiting") ==
        Lines{"still waiting, 40s left: calls is 3",
              "still waiting, 10s left: the count is unknown: HTTP 500"});
}

TEST_CASE("a count that is low enough says why the wait goes on") {
  TestStop stop{"run --url http://a/ --field calls --sleep 0 --deadline 5m --stable-for 40s"};
  stop.source = [](Duration now) { return Reading{now < 45s ? 3U : 0U}; };
  stop.run();
  CHECK(lines_with(stop, "still waiting") ==
        Lines{"still waiting, 4m30s left: calls is 3",
              "still waiting, 4m left: calls is 0, but not yet for 40s"});
}

TEST_CASE("a database's count is of sessions") {
  TestStop stop{"run --sql-client mysql --sleep 0 --deadline 40s"};
  stop.source = [](Duration) { return Reading{2}; };
  stop.sessions = [](Duration) { return SessionTotals{.in_transaction = 1}; };
  stop.run();
  CHECK(lines_with(stop, "still waiting") ==
        Lines{"still waiting, 10s left: 2 sessions; 1 in a transaction"});
}

TEST_CASE("a slow call and a slow exit are named too") {
  TestStop stop{"run --notify-exec nodetool --deadline 50s --exit-timeout 20s"};
  stop.call_result = [](const Call&) { return std::pair{40s, Status{Done{}}}; };
  stop.server.on_signal = ModelServer::OnSignal::ignores;
  stop.run(100s);
  CHECK(lines_with(stop, "still waiting") ==
        Lines{"still waiting, 20s left: run nodetool",
              "still waiting, 10s left: wait for the backend to exit",
              "still waiting after 1m30s: wait for the backend to exit"});
}

TEST_CASE("the view lists busy peers with their ports, and says how many more there are") {
  std::vector<Peer> peers(20, {.port = 80,
                               .address = parse_address("10.0.0.1").value(),
                               .connections = 1,
                               .idle = 1,
                               .idle_for = 9s});
  peers[0] = {.port = 80,
              .address = parse_address("fd00::7").value(),
              .connections = 1,
              .waiting = 1,
              .idle_for = 0s,
              .busy_for = 250s,
              .busy_port = 51234};
  const report::Frame frame{.phase = "count",
                            .note = "wait",
                            .elapsed = 250s,
                            .details = report::peer_table(peers),
                            .keys = "q abandon"};
  CHECK(render(frame, {}, {.rows = 8, .colour = false}) ==
        Lines{"count: wait", "waiting for 4m10s",
              "PORT  PEER             CONNECTIONS  BUSY   IDLE  STATES",
              "80    [fd00::7]:51234  1            4m10s  -     1 waiting",
              "80    10.0.0.1         1            -      9.0s  1 idle", "and 18 more",
              "q abandon"});
  CHECK(report::describe_busiest(peers) == "[fd00::7]:51234 has been busy on port 80 for 4m10s");
}

TEST_CASE("only the keys that would do something are offered") {
  Plan plan{.timing = {.deadline = 20s}};
  CHECK(drain::describe_keys(plan, Phase::count, SIGTERM) ==
        "Shift+S signal now   e extend by 1m   q abandon");
  plan.timing.deadline = no_deadline;
  CHECK(drain::describe_keys(plan, Phase::count, no_signal) == "Shift+S stop waiting   q abandon");
  CHECK(drain::describe_keys(plan, Phase::exit, SIGTERM) == "q abandon");
  plan.final_signal = SIGKILL;
  CHECK(drain::describe_keys(plan, Phase::exit, SIGTERM) ==
        "Shift+S send the next signal   q abandon");
}

}  // namespace
}  // namespace ebbtide
