#include "catch.hpp"
#include "ebbtide/stop/drain/decisions.hpp"

namespace ebbtide::drain {
namespace {

constexpr Backend::Traits nobody{};
constexpr Backend::Traits a_target{{sys::Scope::Kind::tree, 7}, SIGTERM, ExitWait::endless};

TEST_CASE("the kernel is watched wherever ports or processes say what is the backend's") {
  const Plan page{.source = SourceKind::json};
  CHECK(make_rules(page, nobody).inputs == Inputs::source);
  CHECK(make_rules(page, a_target).inputs == Inputs::kernel_and_source);
  CHECK(make_rules({.kernel = {.ports = {80}}}, nobody).inputs == Inputs::kernel);
  CHECK(make_rules({.wait_for = WaitFor::nothing}, a_target).inputs == Inputs::kernel);
}

TEST_CASE("the next count comes as soon as enough connections have closed") {
  const Plan plan{.timing = {.safe_sleep = 10s}, .interval = 10min, .threshold = 2};
  Engine engine{make_rules(plan, a_target)};
  const TrafficReport report{.as_of = 1s, .completed = 1s, .count = ConnectionCount{.awaited = 5}};
  engine.handle(0s, StopRequested{SIGTERM});
  engine.handle(1s, Observed{report});
  const auto schedule = make_schedule(plan, engine, report, false);
  CHECK(traffic::next_listing(schedule, report, 1ms, 2) == 10s);
  CHECK(traffic::next_listing(schedule, report, 1ms, 3) == 1008ms);
}

TEST_CASE("expensive listings are made less often") {
  const auto period = [](Duration cost) { return traffic::next_listing({25ms}, {}, cost, 0); };
  CHECK(period(100us) == 25ms);
  CHECK(period(2ms) == 80ms);
  CHECK(period(50ms) == 1s);
  CHECK(period(200ms) == 3s);
}

TEST_CASE("without close events, listings may take a quarter of a core") {
  CHECK(traffic::next_listing({25ms}, {}, 2ms, std::nullopt) == 25ms);
  CHECK(traffic::next_listing({25ms}, {}, 50ms, std::nullopt) == 200ms);
}

TEST_CASE(
    "a hook waits for the exit of a target that it has told to stop, in a pod without limit") {
  CHECK(exit_wait_of_hook({.in_kubernetes = true, .target = {.pid = 1}}) == ExitWait::none);
  Plan plan{.target = {.pid = 1}};
  SECTION("by a signal") { plan.signals.signal = SIGQUIT; }
  SECTION("in another way") { plan.wait_exit = true; }
  CHECK(exit_wait_of_hook(plan) == ExitWait::bounded);
  plan.in_kubernetes = true;
  CHECK(exit_wait_of_hook(plan) == ExitWait::endless);
}

TEST_CASE("idle connections alone do not fail a hook") {
  const Plan hook{.in_kubernetes = true};
  CHECK(exit_code(hook, {Outcome::deadline}) == ExitCode::ok);
  CHECK(exit_code(hook, {.outcome = Outcome::deadline, .left_work = true}) == ExitCode::deadline);
  CHECK(exit_code({}, {Outcome::deadline}) == ExitCode::deadline);
}

TEST_CASE("--on-deadline succeed excuses a deadline, but not a failure") {
  const Plan lenient{.on_deadline = OnDeadline::succeed};
  CHECK(exit_code({}, {Outcome::backend_gone}) == ExitCode::ok);
  CHECK(exit_code({}, {Outcome::gave_up}) == ExitCode::deadline);
  CHECK(exit_code({}, {Outcome::unknown}) == ExitCode::unknown);
  CHECK(exit_code(lenient, {Outcome::unknown}) == ExitCode::ok);
  CHECK(exit_code(lenient, {Outcome::failed}) == ExitCode::failed);
}

}  // namespace
}  // namespace ebbtide::drain
