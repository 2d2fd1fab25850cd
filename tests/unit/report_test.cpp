#include "catch.hpp"
#include "ebbtide/core/text.hpp"
#include "ebbtide/report/frame.hpp"
#include "ebbtide/report/peers.hpp"
#include "ebbtide/report/summary.hpp"
#include "ebbtide/report/table.hpp"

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
  const Summary summary{.outcome = Outcome::deadline,
                        .elapsed = 20s,
                        .phases = {{Phase::settle, 3s}, {Phase::count, 17s}, {Phase::exit, 1ms}},
                        .at_start = 9,
                        .left = 3,
                        .peers = {peer("10.0.0.7", 2, 19s), peer("fd00::1", 1, 18500ms)},
                        .signal = SIGINT,
                        .verdict = {{Doubt::connections_left}}};
  CHECK(describe(summary) ==
        "deadline after 20.0s: verdict unsure (connections_left); 3 connections left on port 6432 "
        "from 10.0.0.7 (2), fd00::1 (1), all "
        "idle for over 18s; see --wait-for; 9 at the start; sent INT; settle 3.0s, "
        "count 17.0s");
}

TEST_CASE("a loss is the first thing that a summary says") {
  const Summary summary{.outcome = Outcome::backend_gone,
                        .elapsed = 3s,
                        .signal = SIGTERM,
                        .verdict = {{Doubt::still_arriving, Doubt::requests_cut}, 2},
                        .regular_peer = parse_address("10.0.0.1")};
  CHECK(describe(summary) ==
        "backend gone after 3.0s: verdict lost (still_arriving, requests_cut), 2 requests cut; "
        "only 10.0.0.1 kept coming, at even intervals; sent TERM");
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
