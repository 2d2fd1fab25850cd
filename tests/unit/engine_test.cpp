#include "catch.hpp"
#include "story.hpp"

namespace ebbtide {
namespace {

using Signals = std::vector<Signal>;
constexpr Timing in_a_pod{.sleep = 3s, .safe_sleep = 10s, .max_delay = 10s, .deadline = 20s};

TEST_CASE("an unreadable status page is not an empty server") {
  Story drain{{}};
  drain.at(0s, StopRequested{SIGTERM});
  drain.at(1s, Counted{5});
  drain.at(2s, CountUnknown{"HTTP 500"});
  CHECK(drain.signals_sent().empty());
  drain.at(3s, Counted{0});
  CHECK(drain.signals_sent() == Signals{SIGTERM});
  drain.at(4s, BackendExited{});
  CHECK(drain.outcome() == Outcome::drained);
  CHECK(drain.engine().time_in(Phase::count) == 3s);
  CHECK(drain.engine().time_in(Phase::exit) == 1s);
}

TEST_CASE("nothing happens before a stop request") {
  Story drain{{}};
  drain.at(0s, Counted{0});
  drain.at(1h);
  CHECK(drain.phase() == Phase::idle);
}

TEST_CASE("a quiet server settles for the sleep") {
  Story drain{{.timing = in_a_pod}};
  drain.at(0s, StopRequested{SIGTERM});
  drain.at(1s, Counted{0});
  drain.at(5s);
  CHECK(drain.entered(Phase::count) == 3s);
  CHECK(drain.signals_sent().empty());
}

TEST_CASE("the time that a drain takes to start belongs to its first phase") {
  Story drain{{.timing = in_a_pod}};
  drain.at(5ms, StopRequested{SIGTERM});
  drain.at(4s);
  CHECK(drain.engine().time_in(Phase::settle) == 3s);
}

TEST_CASE("settling waits for the announcements, but not past the deadline") {
  Story drain{{.announces = true}};
  drain.at(0s, StopRequested{SIGTERM});
  drain.at(1s, Counted{0});
  CHECK(drain.phase() == Phase::announce);
  SECTION("they finish") {
    drain.at(2s, Announced{});
    CHECK(drain.entered(Phase::count) == 2s);
  }
  SECTION("they hang") {
    drain.at(21s);
    CHECK(drain.entered(Phase::signal) == 20s);
  }
}

TEST_CASE("signal-first signals when settling ends, and then counts") {
  Story drain{{.timing = in_a_pod, .order = Order::signal_first}};
  drain.at(0s, StopRequested{SIGQUIT});
  drain.at(4s, Counted{2});
  CHECK(drain.entered(Phase::signal) == 3s);
  CHECK(drain.phase() == Phase::count);
  drain.at(5s, Counted{0});
  CHECK(drain.phase() == Phase::exit);
  CHECK(drain.signals_sent() == Signals{SIGQUIT});
}

TEST_CASE("the deadline holds while a poll hangs, and a zero from the settle phase is stale") {
  Story drain{{.timing = in_a_pod}};
  drain.at(0s, StopRequested{SIGTERM});
  drain.at(2s, Counted{0});
  drain.at(25s);
  CHECK(drain.entered(Phase::signal) == 20s);
  CHECK(drain.outcome() == Outcome::unknown);
}

TEST_CASE("a sleep as long as the deadline is judged by its last reading") {
  Story drain{{.timing = {.sleep = 20s, .safe_sleep = 20s, .max_delay = 20s}}};
  drain.at(0s, StopRequested{SIGTERM});
  drain.at(19900ms, Counted{0});
  drain.at(20s);
  CHECK(drain.outcome() == Outcome::drained);
}

TEST_CASE("a zero from before a pause says nothing about the deadline") {
  Story drain{{.timing = {.sleep = 20s, .safe_sleep = 20s, .max_delay = 20s}}};
  drain.at(0s, StopRequested{SIGTERM});
  drain.at(2s, Counted{0});
  drain.at(20s);
  CHECK(drain.outcome() == Outcome::unknown);
}

TEST_CASE("an answer that a pause has held up is not a count") {
  Story drain{{}};
  drain.at(0s, StopRequested{SIGTERM});
  drain.at(5s, Counted{.count = 0, .age = 4s});
  CHECK(drain.signals_sent().empty());
}

TEST_CASE("a missed deadline is the outcome although the backend exits later") {
  Story drain{{.threshold = 2}};
  drain.at(0s, StopRequested{SIGTERM});
  drain.at(1s, Counted{3});
  drain.at(21s, BackendExited{});
  CHECK(drain.outcome() == Outcome::deadline);
}

TEST_CASE("the final signal comes once, and only a bounded wait gives up") {
  const auto wait = GENERATE(ExitWait::bounded, ExitWait::endless);
  Story drain{{.final_signal = SIGKILL, .exit_wait = wait}};
  drain.at(0s, StopRequested{SIGTERM});
  drain.at(1s, Counted{0});
  drain.at(1h);
  CHECK(drain.signals_sent() == Signals{SIGTERM, SIGKILL});
  CHECK(drain.all(Action::Kind::send_final_signal).at(0).when == 28s);
  CHECK(drain.outcome() == (wait == ExitWait::bounded ? Outcome::gave_up : Outcome::drained));
}

TEST_CASE("the deadline signal follows a stop signal at the deadline, or else replaces it") {
  Story drain{{.deadline_signal = SIGINT}};
  drain.at(0s, StopRequested{SIGTERM});
  const Count count = GENERATE(0U, 1U);
  drain.at(1s, Counted{count});
  drain.at(19999ms);
  CHECK(drain.signals_sent() == (count == 0 ? Signals{SIGTERM} : Signals{}));
  drain.at(20s);
  drain.at(1h);
  CHECK(drain.signals_sent() == (count == 0 ? Signals{SIGTERM, SIGINT} : Signals{SIGINT}));
}

TEST_CASE("a drain that joins another sends nothing, and waits for the exit") {
  Story drain{{}};
  drain.at(0s, StopRequested{SIGTERM});
  drain.at(1s, Joined{});
  drain.at(2s, Counted{0});
  drain.at(1h);
  CHECK(drain.signals_sent().empty());
  CHECK(drain.phase() == Phase::exit);
}

TEST_CASE("it can still send the signal that follows, as the other may have been abandoned") {
  Story drain{{.deadline_signal = SIGTERM}};
  const bool joins_at_once = GENERATE(false, true);
  if (!joins_at_once) drain.at(0s, StopRequested{SIGQUIT});
  drain.at(0s, Joined{});
  drain.at(2s, Hurried{});
  CHECK(drain.signals_sent() == Signals{SIGTERM});
}

TEST_CASE("a hurry sends the next signal at once") {
  Story drain{{.timing = in_a_pod, .final_signal = SIGKILL}};
  drain.at(0s, StopRequested{SIGINT});
  drain.at(1s, Hurried{});
  CHECK(drain.signals_sent() == Signals{SIGINT});
  drain.at(2s, Hurried{});
  drain.at(1h);
  CHECK(drain.signals_sent() == Signals{SIGINT, SIGKILL});
}

TEST_CASE("an interrupted drain never signals") {
  Story drain{{}};
  drain.at(0s, StopRequested{SIGTERM});
  drain.at(1s, Interrupted{});
  drain.at(1h, Counted{0});
  CHECK(drain.signals_sent().empty());
  CHECK(drain.outcome() == Outcome::interrupted);
}

}  // namespace
}  // namespace ebbtide
