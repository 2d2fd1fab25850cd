#include "catch.hpp"
#include "ebbtide/base/core/text.hpp"
#include "ebbtide/rehearse/render.hpp"

namespace ebbtide::rehearse {
namespace {

using enum Cause;
using enum ClientKind;
using report::Advice;

constexpr report::Screen plain{.colour = false, .unicode = false};

Ending exited(Duration time) { return {time}; }
Ending died(Duration time) { return {time, 143, SIGTERM}; }
Ending killed(Duration time) { return {time, 137, SIGKILL, true}; }

/// A run through ebbtide whose signal came after the balancer had let go.
Run drained(std::vector<Request> requests = {{fresh, 1s, 1100ms}}, Ending ending = exited(3s)) {
  return {Method::ebbtide, std::move(requests), 3s, ending};
}

Request answered(long status, Duration end = -1s, std::string_view url = "http://localhost/a") {
  return {.start = end, .end = end, .status = status, .url = url};
}

Run bare(std::vector<Request> requests, Ending ending) {
  return {Method::bare, std::move(requests), 0s, ending};
}

/// What `rehearse` resolves for a pod.
RehearsalOptions in_pod(const GivenTiming& given = {}, Duration lag = 2s) {
  RehearsalOptions options{.command = {"node"}, .lag = lag};
  options.plan.in_kubernetes = true;
  options.plan.signals.stop_on = {SIGTERM};
  options.plan.timing = *resolve_timing(given, Platform::kubernetes);
  return options;
}

Advice advice_on(const std::vector<Run>& runs,
                 const RehearsalOptions& options = in_pod({.sleep = 3s})) {
  return advise(runs, options).front();
}

TEST_CASE("a rehearsal's failures are counted by client and by cause") {
  const auto run = drained({{fresh, 0s, 1s},
                            {fresh, 0s, 1s, refused},
                            {fresh, 0s, 1s, refused},
                            {pinned, 0s, 1s, cut_short},
                            {pinned, 0s, 1s, server_error}});
  CHECK(run.failures() == 4);
  CHECK(run.failures(fresh, refused) == 2);
  CHECK(run.failures(fresh, reset) == 0);
  CHECK(run.failures(pinned) == 2);
  CHECK(run.failures(pooled) == 0);
}

TEST_CASE("a run is clean if it served real requests, lost none, and ended in good order") {
  CHECK(is_clean(drained({{fresh, 0s, 1s}}, died(3s))));
  CHECK_FALSE(is_clean(drained({{fresh, 0s, 1s, reset}})));
  CHECK_FALSE(is_clean(drained({{fresh, 0s, 1s}}, killed(30s))));
  CHECK_FALSE(is_clean(drained({{fresh, 0s, 1s}}, {.crashed = true})));
  CHECK(is_clean(drained({answered(200), answered(204)})));
}

TEST_CASE("a run is not clean if any request was redirected, throttled or refused with 4xx") {
  const long status = GENERATE(301, 302, 304, 401, 404, 429);
  CHECK_FALSE(is_clean(drained({answered(status)})));
  CHECK_FALSE(is_clean(drained({answered(200), answered(status)})));
  CHECK(advice_on({drained({answered(200), answered(status)})}).name == "rejected");
}

TEST_CASE("the advice on rejected requests counts them, and fits their status") {
  const auto text_for = [](Request rejected) {
    return advice_on({drained({answered(200), rejected, answered(200, 0s, "http://localhost/b")})})
        .text;
  };
  CHECK(text_for(answered(429)).starts_with("http://localhost/a answered 1 of 2 requests"));
  CHECK(contains(text_for(answered(429)), "Lower --rate"));
  CHECK(contains(text_for(answered(429, 1s)), "Lower --rate"));
  CHECK(contains(text_for(answered(302)), "Redirects are not followed"));
  CHECK(contains(text_for(answered(404)), "Check the path"));
  CHECK(contains(text_for(answered(404, 1s)), "began during the stop"));
}

bool crashes(Run run, Ending exit, const RehearsalOptions& options = in_pod()) {
  run.record_exit(exit, options);
  return run.ending->crashed;
}

TEST_CASE("a crash is a fault after the signal, or any failure before it") {
  const Run signalled{.signalled = 1s};
  for (const int status : {0, 1, 2, 130, 143}) CHECK_FALSE(crashes(signalled, {2s, status}));
  for (const int status : {134, 139}) CHECK(crashes(signalled, {2s, status}));
  CHECK(crashes({}, {2s, 1}));
  CHECK_FALSE(crashes({}, {2s, 0}));
}

TEST_CASE("a signal that ebbtide could not log still explains an exit") {
  auto hook = in_pod({.sleep = 3s});
  hook.as_hook = true;
  CHECK(crashes({}, {2s, 143}, hook));
  CHECK_FALSE(crashes({}, {3s, 143}, hook));
  auto passed_on = in_pod();
  passed_on.stop_signal = SIGUSR2;
  CHECK_FALSE(crashes({}, {0s, 140}, passed_on));
}

TEST_CASE("an exit with an error after the signal is a second finding") {
  const auto findings_for = [](Ending ending) {
    return advise(std::vector{drained({answered(200)}, ending)}, in_pod({.sleep = 2s}));
  };
  for (const int status : {0, 130, 143}) CHECK(findings_for({3s, status}).size() == 1);
  for (const int status : {1, 2, 137, 255}) {
    const auto findings = findings_for({3s, status});
    REQUIRE(findings.size() == 2);
    CHECK(findings[1].name == "error");
    CHECK(contains(findings[1].text, "status " + std::to_string(status)));
  }
  CHECK(findings_for(killed(30s)).size() == 1);
  CHECK(findings_for({.status = 1, .crashed = true}).size() == 1);
}

TEST_CASE("a run takes the first signal and the summary from ebbtide's log") {
  Run run{Method::ebbtide};
  run.record_log_line(R"({"time": is not JSON)", 1s);
  run.record_log_line(R"(an unfinished line{"time":"","event":"signal"})", 2s);
  run.record_log_line(R"({"time":"","event":"signal"})", 3s);
  CHECK(run.signalled == 2s);

  SECTION("the server got that signal") {
    run.record_log_line(
        R"({"time":"","event":"summary","message":"words","verdict":"clean","signal":"TERM"})", 4s);
    CHECK(run.signalled == 2s);
    CHECK(run.summary == "words");
    CHECK(run.verdict == "clean");
  }
  SECTION("only the processes that it left behind did") {
    run.record_log_line(R"({"time":"","event":"summary","signal":null})", 4s);
    run.record_log_line(R"({"time":"","event":"signal"})", 5s);
    CHECK_FALSE(run.signalled);
  }
}

TEST_CASE("a signal that began no drain must be made a stop request") {
  auto run = drained({{fresh, 0s, 0s, refused}}, died(0s));
  run.signalled.reset();
  auto options = in_pod();
  options.stop_signal = SIGUSR2;
  const auto advice = advice_on({run}, options);
  CHECK(advice.name == "not_a_stop_request");
  CHECK(contains(advice.text, "--stop-on USR2"));
}

TEST_CASE("the failure of the user's own client is quoted") {
  const auto advice = advice_on({drained({{program, 1s, 3s, server_error, 0, "job lost"}})});
  CHECK(advice.name == "load_failed");
  CHECK(contains(advice.text, "(job lost)"));
}

TEST_CASE("a given deadline that cut requests is named") {
  auto options = in_pod({.sleep = 3s, .deadline = 4s});
  options.given_limits = {"--deadline"};
  const auto advice = advice_on({drained({{fresh, -5s, 0s}, {fresh, 1s, 4s, reset}})}, options);
  CHECK(advice.name == "needs_grace");
  CHECK(advice.text.ends_with("Leave out --deadline."));
}

TEST_CASE("a failure before the stop, or a crash, is not blamed on the times") {
  const Request too_late{fresh, 1s, 1s, refused};
  CHECK(advice_on({drained({{fresh, -1s, -900ms, server_error}, too_late})}).name ==
        "fails_under_load");
  CHECK(advice_on({drained({too_late}, {.time = 1s, .crashed = true})}).name == "crashed");
}

TEST_CASE("a late balancer calls for a longer sleep, and for the room that this needs") {
  const auto run = drained({{pooled, 4s, 4s, refused}});
  const auto soon = advice_on({run}, in_pod({.sleep = 3s}, 6s));
  CHECK(soon.name == "late_balancer");
  CHECK(soon.sleep == 9s);
  CHECK_FALSE(contains(soon.text, "--grace-period"));

  auto options = in_pod({}, 15s);
  options.given_limits = {"--deadline"};
  const auto late = advice_on({run}, options);
  CHECK(late.sleep == 23s);
  CHECK(
      late.text.ends_with("--grace-period 36s, and the platform the same. Leave out --deadline."));
}

TEST_CASE("requests that were cut call for more time, or for a count") {
  const Request cut{fresh, 1s, 20s, reset};
  const auto run_with = [&](Duration longest) { return drained({{fresh, -longest, 0s}, cut}); };
  CHECK(contains(advice_on({run_with(40s)}).text, "--grace-period 65s"));
  CHECK(advice_on({run_with(1s)}).name == "requests_cut");
  auto graceful = in_pod();
  graceful.plan.order = Order::signal_first;
  CHECK(advice_on({run_with(40s)}, graceful).name == "requests_cut");
}

TEST_CASE("pinned clients that stay to the end need the recipe, also when none of them failed") {
  CHECK(advice_on({drained({{pinned, 3s, 3s, reset}}, died(3s))}).name == "caller_never_leaves");
  CHECK(advice_on({drained({{pinned, 19s, 19s}}, died(20s))}).name == "caller_never_leaves");
  CHECK(advice_on({drained({{pinned, 2s, 2100ms}})}).name == "clean");
}

TEST_CASE("KILL calls for a longer grace period where the time that is needed is known") {
  auto overdue = drained({}, killed(30s));
  CHECK(advice_on({overdue}).name == "never_exits");
  CHECK(advice_on({bare({}, killed(30s)), overdue}).name == "never_exits");
  CHECK(contains(advice_on({bare({}, exited(29s)), overdue}).text, "--grace-period 88s"));
  overdue.ending->ignored_signal = true;
  overdue.requests = {{pinned, 30s, 30s, reset}};
  CHECK(advice_on({overdue}).name == "ignores_term");
}

TEST_CASE("a clean run gives the shortest sleep, if it slept longer than that") {
  auto run = drained({{fresh, 1600ms, 1700ms}}, exited(10s));
  CHECK_FALSE(advice_on({run}).sleep);
  CHECK_FALSE(advice_on({run}, in_pod()).sleep);
  run.signalled = 10s;
  CHECK(advice_on({run}, in_pod()).name == "shorter_sleep");
  CHECK(advice_on({run}, in_pod()).sleep == 3s);
  run.signalled = 20s;
  CHECK_FALSE(advice_on({run}, in_pod()).sleep);
}

TEST_CASE("the user's own client counts as traffic for as long as it runs") {
  auto run = drained({{program, 1s, 9s}}, exited(10s));
  run.signalled = 10s;
  CHECK_FALSE(advice_on({run}, in_pod()).sleep);
}

TEST_CASE("the result is a table of totals, one of failures, and the advice") {
  const std::vector runs{bare({{fresh, 0s, 0s, refused}, {pinned, 0s, 0s, cut_short}}, died(20ms)),
                         drained({{fresh, 0s, 1s}}, killed(30s))};
  const std::vector<Advice> advice{{"name", "Some words that do not fit on one line\x1b."},
                                   {"other", "More."}};
  CHECK(render_result(runs, advice, {.columns = 30, .colour = false}) ==
        Lines{
            "run        sent  failed  seconds  the server",
            "bare          2       2      0.0  was killed by TERM",
            "ebbtide       1       0     30.0  got KILL at the end of the grace period",
            "",
            "failed   clients    refused      reset  cut short        5xx",
            "bare     new              1          -          -          -",
            "         pinned           -          -          1          -",
            "",
            "Some words that do not fit on",
            "one line\\x1b.",
            "",
            "More.",
        });
}

TEST_CASE("the timeline shows when requests were served, and when they failed") {
  const std::vector runs{bare({{fresh, -1s, -100ms}, {fresh, 1s, 1s, refused}}, died(0s)),
                         drained({{fresh, -3s, 1900ms}})};
  const RehearsalOptions options;
  auto screen = plain;
  screen.columns = 46;
  const auto lines = render_timeline(runs, 0s, options, screen);
  CHECK(lines.at(0) == "          stop |           | balancer lets go");
  CHECK(lines.at(1) == "bare     ======.     X");
  CHECK(lines.at(2) == "ebbtide  ==================.......");

  for (screen.columns = 0; screen.columns < 120; ++screen.columns) {
    const auto narrow = render_timeline(runs, 0s, options, screen);
    for (std::size_t row = 0; row < 3; ++row) {
      CHECK(narrow.at(row).size() < std::max<std::size_t>(screen.columns, 11));
    }
  }
}

TEST_CASE("the row of a run that is under way ends at the present") {
  const std::vector runs{Run{Method::sleep}};
  CHECK(render_timeline(runs, 1s, {}, plain).at(1).size() <
        render_timeline(runs, 9s, {}, plain).at(1).size());
}

TEST_CASE("the JSON has each run's totals, and the advice") {
  const std::vector runs{drained({{pooled, 0s, 1s, server_error}})};
  const std::vector<Advice> advice{{"a", "One.", 3s}, {"b", "Two."}};
  const auto json = render_json(runs, advice, {});
  CHECK(json.starts_with(
      R"({"clean":false,"runs":[{"name":"ebbtide","sent":1,"failed":1,"seconds":3,)"));
  CHECK(contains(json, R"("pooled":{"refused":0,"reset":0,"cut_short":0,"5xx":1})"));
  CHECK(json.ends_with(
      R"("advice":"One. Two.","findings":["a","b"],"suggested_sleep":3,"pid_1":true})"));
}

}  // namespace
}  // namespace ebbtide::rehearse
