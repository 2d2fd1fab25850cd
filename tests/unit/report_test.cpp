#include "catch.hpp"
#include "ebbtide/base/core/text.hpp"
#include "ebbtide/base/report/frame.hpp"
#include "ebbtide/base/report/table.hpp"
#include "ebbtide/stop/report/peers.hpp"
#include "ebbtide/stop/report/summary.hpp"
#include "ebbtide/stop/report/termination_log.hpp"

namespace ebbtide::report {
namespace {

using Lines = std::vector<std::string>;

Peer peer(std::string_view address, Count connections, std::optional<Duration> idle) {
  return {.port = 6432,
          .address = parse_address(address).value(),
          .connections = connections,
          .idle_for = idle};
}

TEST_CASE("a deadline names who held it, and the remedy if all were idle") {
  Summary summary{{Outcome::deadline}, 20s};
  summary.phases = {{Phase::settle, 3s}, {Phase::count, 17s}, {Phase::exit, 1ms}};
  summary.has_exited = true;
  summary.left = 3;
  summary.peers = {peer("10.0.0.7", 2, 19s), peer("fd00::1", 1, 18500ms)};
  summary.signal = SIGINT;
  CHECK(describe(summary) ==
        "verdict clean: the server exited 20.0s after the stop request; 3 connections left on port "
        "6432 from 10.0.0.7 (2), "
        "fd00::1 (1), all idle for over 18s; see --wait-for; sent INT; settle 3.0s, count 17.0s");
}

Summary after_a_sleep(Duration traffic_ended) {
  Summary summary{{.traffic_ended = traffic_ended}, 10s};
  summary.has_exited = true;
  summary.arrivals.last_request = traffic_ended;
  summary.sleep = 10s;
  summary.left = 0;
  summary.signal = SIGTERM;
  return summary;
}

TEST_CASE("a summary says how much of the sleep was needed") {
  CHECK(describe(after_a_sleep(1200ms)) ==
        "verdict clean: the server exited 10.0s after the stop request; traffic ended after 1.2s "
        "of a 10s sleep; sent TERM");
  CHECK(contains(describe(after_a_sleep(0s)), "no traffic came in a 10s sleep"));
  CHECK(contains(describe(after_a_sleep(13s)), "ended after 13.0s, later than a 10s sleep"));
}

TEST_CASE("where requests cannot be seen, a summary does not say that none came") {
  auto summary = after_a_sleep(0s);
  summary.arrivals.has_unheard = true;
  CHECK(contains(describe(summary), "no new client came in a 10s sleep"));
}

TEST_CASE("a summary names each signal that this drain has sent") {
  auto summary = after_a_sleep(0s);
  summary.deadline_signal = SIGINT;
  CHECK(describe(summary).ends_with("; sent TERM; then INT after the deadline"));
  summary.signal = no_signal;
  CHECK(describe(summary).ends_with("sleep; sent INT after the deadline"));
}

TEST_CASE("a loss is the first thing that a summary says") {
  auto summary = after_a_sleep(10s);
  summary.outcome = Outcome::backend_gone;
  summary.verdict = {{Doubt::still_arriving, Doubt::requests_cut}, 2};
  summary.record.callers = {{.peer = parse_address("10.0.0.1").value(), .kept = true}};
  CHECK(describe(summary) ==
        "verdict lost (still_arriving, requests_cut): the server exited 10.0s after the stop "
        "request; 2 requests cut; "
        "10.0.0.1 was still calling after 10.0s, on a kept connection; sent TERM");
}

TEST_CASE("the longest termination message has two lines, and fits the kubelet's limit") {
  auto summary = after_a_sleep(1h);
  summary.reason = std::string(9000, '\n');
  summary.arrivals.per_second.assign(120, 10'000'000);
  summary.record.callers.assign(
      64, {parse_address("ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff").value(), 65535, false, false,
           10'000'000, 3599999ms, 3599999ms, 3599999ms});
  const auto message = termination_message(summary);
  CHECK(message.size() < 4096);
  const auto lines = split(message, "\n");
  REQUIRE(lines.size() == 2);
  CHECK(lines[1].starts_with(R"({"version":2,"outcome":"drained",)"));
  CHECK(contains(lines[1], R"("callers_omitted":56,)"));
  CHECK(lines[1].ends_with("}"));
}

TEST_CASE("there is no hint where one peer may be busy") {
  CHECK_FALSE(
      contains(describe_left(2, std::vector{peer("::1", 1, 19s), peer("::2", 1, {})}), "idle"));
}

TEST_CASE("columns line up, and their cells are escaped") {
  CHECK(align({{"a", "", "c"}, {"\x1b", "b"}, {}}) == Lines{"a        c", "\\x1b  b", ""});
}

const Frame frame{"count", "wait \x1b[2J", "connection", 4, 15s, 20s, {"first", "second"}};

TEST_CASE("a frame has the phase, the counts so far and the time left") {
  CHECK(render(frame, {8, std::nullopt, 4, 0}, {.columns = 30, .colour = false}) ==
        Lines{"count: wait \\x1b[2J", "█?▅▁      4 connections", "━━┄┄┄┄┄┄  5.0s left", "first",
              "second"});
}

TEST_CASE("a frame fits any screen") {
  for (std::size_t columns = 1; columns < 70; ++columns) {
    const auto lines =
        render(frame, std::vector<std::optional<Count>>(64, 1), {columns, 4, false, false});
    CHECK(lines.size() == 3);
    for (const auto& line : lines) CHECK(line.size() < columns);
  }
}

}  // namespace
}  // namespace ebbtide::report
