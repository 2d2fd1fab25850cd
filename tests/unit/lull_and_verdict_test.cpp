#include "catch.hpp"
#include "story.hpp"

namespace ebbtide {
namespace {

using Doubts = std::vector<Doubt>;

Story stopped(WaitFor wait_for, Order order = Order::count_first) {
  Story drain{{.order = order, .inputs = Inputs::kernel, .wait_for = wait_for}};
  drain.at(0s, StopRequested{SIGTERM});
  return drain;
}

TrafficReport with(const ConnectionCount& count) { return {.count = count}; }

/// `requests` of them, of which the oldest began a moment ago.
void in_flight(Story& drain, Duration now, Count requests) {
  drain.observe(now, with({.awaited = requests,
                           .unproven = requests,
                           .open = requests,
                           .busy = {requests, now - 50ms}}));
}

TEST_CASE("after the sleep, the signal goes out in the first lull") {
  auto drain = stopped(WaitFor::requests);
  in_flight(drain, 10s, 2);
  in_flight(drain, 10200ms, 1);
  drain.observe(10300ms, with({}));
  CHECK(drain.entered(Phase::signal) == 10300ms);
  CHECK(drain.outcome() == Outcome::drained);
  CHECK(drain.doubts().empty());
}

TEST_CASE("with no lull, it takes a moment as quiet as the quietest so far, within two seconds") {
  const auto [later, when] = GENERATE(table<Count, Duration>({{1, 11600ms}, {2, 11800ms}}));
  auto drain = stopped(WaitFor::requests);
  for (Duration now = 10s; now < 13s; now += 100ms) {
    in_flight(drain, now, now == 10500ms ? 1 : now == 11600ms ? later : 3);
  }
  CHECK(drain.entered(Phase::signal) == when);
  CHECK(drain.doubts() == Doubts{Doubt::no_lull, Doubt::connections_left});
}

TEST_CASE("a long request may run to the deadline, even if it began after the sleep") {
  const auto began = GENERATE(9000ms, 10300ms);
  auto drain = stopped(WaitFor::http_requests);
  for (Duration now = 10s; now < 21s; now += 100ms) {
    drain.observe(now, with({.awaited = 1, .busy = {1, std::min<Duration>(began, now)}}));
  }
  CHECK(drain.entered(Phase::signal) == 20s);
}

TEST_CASE("by default, an idle connection holds the count to the deadline") {
  auto drain = stopped(WaitFor::connections);
  for (Duration now = 1s; now < 21s; now += 100ms) drain.observe(now, with({.awaited = 1}));
  CHECK(drain.entered(Phase::signal) == 20s);
  CHECK(drain.outcome() == Outcome::deadline);
  CHECK(drain.doubts().empty());
}

TEST_CASE("a request that the deadline's signal finds running is a doubt") {
  const Count running = GENERATE(0, 1);
  Story drain{{.inputs = Inputs::kernel,
               .wait_for = WaitFor::nothing,
               .deadline_signal = SIGINT,
               .clients = Clients::sessions}};
  drain.at(0s, StopRequested{SIGTERM});
  CHECK(drain.engine().next_look() == 19900ms);
  in_flight(drain, 19900ms, running);
  drain.observe(20100ms, with({}));
  drain.at(20100ms, BackendExited{});
  CHECK(drain.signals_sent() == std::vector{SIGTERM, SIGINT});
  CHECK(drain.judged().verdict.has(Doubt::sessions_open) == (running > 0));
}

TEST_CASE("a proxy's deadline signal waits until no request is running") {
  Story drain{{.inputs = Inputs::kernel, .wait_for = WaitFor::nothing, .deadline_signal = SIGTERM}};
  drain.at(0s, StopRequested{SIGUSR1});
  in_flight(drain, 19900ms, 1);
  in_flight(drain, 24s, 1);
  CHECK(drain.signals_sent() == std::vector{SIGUSR1});
  drain.observe(25s, with({.awaited = 5, .open = 5}));
  CHECK(drain.signals_sent() == std::vector{SIGUSR1, SIGTERM});
  CHECK(drain.doubts() == Doubts{Doubt::connections_left});
}

TEST_CASE("a reply that the kernel still holds is a doubt, whatever the database says") {
  Story drain{{.inputs = Inputs::kernel_and_source, .clients = Clients::sessions}};
  drain.at(0s, StopRequested{SIGTERM});
  History history = drain.engine().history();
  history.knows_sessions = true;
  history.traffic.count = ConnectionCount{.open = 1};
  CHECK_FALSE(judge(drain.engine().rules(), history).verdict.has(Doubt::sessions_open));
  history.traffic.count->undelivered = 1;
  CHECK(judge(drain.engine().rules(), history).verdict.has(Doubt::sessions_open));
}

TEST_CASE("a worker is signalled at once") {
  CHECK(stopped(WaitFor::nothing).entered(Phase::signal) == 0s);
}

TEST_CASE("a zero that may have missed a client is checked again at once") {
  auto drain = stopped(WaitFor::connections);
  drain.observe(1s, with({.margin = 1}));
  CHECK(drain.signals_sent().empty());
  CHECK(drain.engine().next_look() < 1001ms);
}

TEST_CASE("where the kernel hides connections, a zero is not clean") {
  auto drain = stopped(WaitFor::connections);
  drain.observe(1s, with({.hides_some = true}));
  CHECK(drain.entered(Phase::signal) == 1s);
  CHECK(drain.doubts() == Doubts{Doubt::traffic_unseen});
}

TEST_CASE("the kernel's count replaces a page only while that fails") {
  Story drain{{.inputs = Inputs::kernel_and_source}};
  drain.at(0s, StopRequested{SIGTERM});
  drain.at(1s, CountUnknown{"refused"});
  drain.observe(2s, with({}));
  CHECK(drain.signals_sent().empty());
  drain.at(3s, CountUnknown{"refused", true});
  drain.observe(4s, with({}));
  CHECK(drain.entered(Phase::signal) == 4s);
}

TEST_CASE("the other containers' requests are part of the lull, and not of the verdict") {
  auto drain = stopped(WaitFor::requests);
  for (Duration now = 10s; now < 13s; now += 100ms) {
    drain.observe(now, with({.neighbours = {2, now}}));
  }
  CHECK(drain.entered(Phase::signal) == 11400ms);
  CHECK(drain.outcome() == Outcome::drained);
  CHECK(drain.doubts().empty());
}

TEST_CASE("a stop that cut requests is never drained") {
  auto drain = stopped(WaitFor::connections, Order::signal_first);
  drain.observe(10ms, with({}));
  REQUIRE(drain.outcome() == Outcome::drained);
  drain.at(20ms, BackendExited{TrafficReport{.heard_until = 1s, .requests_cut = 2}});
  CHECK(drain.outcome() == Outcome::backend_gone);
  CHECK(drain.judged().verdict.name() == "lost");
  CHECK_FALSE(drain.judged().work_ended);
}

TEST_CASE("nothing that comes after the end changes the verdict") {
  auto drain = stopped(WaitFor::connections);
  drain.at(20ms, BackendExited{});
  drain.observe(30ms, {.requests_cut = 2});
  CHECK(drain.doubts().empty());
}

TEST_CASE("the doubt about connections comes with their number") {
  auto drain = stopped(WaitFor::connections, Order::signal_first);
  drain.at(1s, BackendExited{TrafficReport{.doubtful_ends = 3}});
  CHECK(drain.doubts() == Doubts{Doubt::connections_left});
  CHECK(drain.judged().unfinished == 3);
}

TEST_CASE("an observer says lost of a long request, if the server goes straight after the sleep") {
  Story drain{{.timing = {.sleep = 10s, .safe_sleep = 10s, .max_delay = 10s},
               .inputs = Inputs::kernel,
               .wait_for = WaitFor::nothing,
               .observes = true}};
  drain.at(0s, StopRequested{});
  const auto last_look = [&](Duration now, Duration began) {
    drain.observe(now, with({.unproven = 1, .busy = {1, began}, .waiting = 1}));
    return judge_as_last_look(drain.engine().rules(), drain.engine().history()).verdict.name();
  };
  CHECK(last_look(10100ms, 2s) == "lost");
  CHECK(last_look(10200ms, 9900ms) == "unsure");
  CHECK(last_look(12s, 2s) == "unsure");
}

TEST_CASE("an observer that had no time to hear anything does not call the stop clean") {
  Story drain{{.inputs = Inputs::kernel, .wait_for = WaitFor::nothing, .observes = true}};
  drain.at(0s, StopRequested{});
  CHECK(drain.doubts() == Doubts{Doubt::traffic_unseen});
  CHECK_FALSE(drain.judged().traffic_ended);
  drain.observe(2s, with({.unproven = 1, .busy = {1, 1s}}));
  CHECK(drain.doubts() == Doubts{Doubt::connections_left});
  drain.observe(3s, {});
  CHECK(drain.doubts().empty());
}

}  // namespace
}  // namespace ebbtide
