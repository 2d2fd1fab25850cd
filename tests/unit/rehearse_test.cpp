#include "catch.hpp"
#include "ebbtide/core/text.hpp"
#include "ebbtide/rehearse/render.hpp"

namespace ebbtide::rehearse {
namespace {

using enum Cause;
using enum ClientKind;
using Names = std::vector<std::string_view>;

constexpr report::Screen plain{.colour = false, .unicode = false};

Ending exited(Duration time) { return {time}; }
Ending died(Duration time) { return {time, 143, SIGTERM}; }
Ending killed(Duration time) { return {time, 137, SIGKILL, true}; }

/// A run through ebbtide whose signal came after the balancer had let go.
Run drained(std::vector<Request> requests = {{fresh, 1s, 1100ms}}, Ending ending = exited(3s)) {
  return {Method::ebbtide, std::move(requests), 3s, ending};
}

Run bare(std::vector<Request> requests, Ending ending) {
  return {Method::bare, std::move(requests), 0s, ending};
}

struct Advice {
  explicit Advice(const std::vector<Run>& runs, const Options& options = {}) {
    for (const auto& finding : advise(runs, options)) {
      names.push_back(finding.name);
      text += finding.text;
    }
  }
  Names names;
  std::string text;
};

TEST_CASE("a rehearsal's failures are counted by client and by cause") {
  const auto totals = tally(drained({{fresh, 0s, 1s},
                                     {fresh, 0s, 1s, refused},
                                     {fresh, 0s, 1s, refused},
                                     {pinned, 0s, 1s, cut_short},
                                     {pinned, 0s, 1s, server_error}}));
  CHECK(totals.sent == 5);
  CHECK(totals.failed == 4);
  CHECK(totals.of(fresh, refused) == 2);
  CHECK(totals.of(fresh, reset) == 0);
  CHECK(totals.of(pinned) == 2);
  CHECK(totals.of(pooled) == 0);
}

TEST_CASE("a run is clean if it lost nothing and ended before KILL, whatever its status") {
  CHECK(is_clean(drained({{fresh, 0s, 1s}}, died(3s))));
  CHECK_FALSE(is_clean(drained({{fresh, 0s, 1s, reset}})));
  CHECK_FALSE(is_clean(drained({{fresh, 0s, 1s}}, killed(30s))));
}

TEST_CASE("a server that dies of its signal has no handler") {
  const Run dies = bare({{fresh, -50ms, 1ms, reset}}, died(400ms));
  CHECK(Advice{{dies, drained()}}.names == Names{"clean", "no_handler"});
  CHECK(Advice{{bare({}, died(2ms)), drained()}}.names == Names{"clean", "no_handler"});

  SECTION("unless it took its time, as servers do that clean up and raise the signal again") {
    CHECK(Advice{{bare({}, died(400ms)), drained()}}.names == Names{"clean"});
  }
  SECTION("and the remedy is named only if it is not in use") {
    Options options;
    CHECK(contains(Advice{{dies, drained()}, options}.text, "--preset http"));
    options.plan.wait_for = WaitFor::http_requests;
    CHECK_FALSE(contains(Advice{{dies, drained()}, options}.text, "--preset"));
  }
}

TEST_CASE("a server drains by itself only if it was seen to finish every running request") {
  const Request finished{pooled, -100ms, 200ms};
  const Request too_late{fresh, 1s, 1s, refused};
  const auto names = [](std::vector<Request> requests, const Options& options = {}) {
    return Advice{{bare(std::move(requests), exited(300ms)), drained()}, options}.names;
  };
  CHECK(names({finished, too_late}) == Names{"clean", "drains_itself"});
  CHECK(names({finished, {pooled, -200ms, 10ms, cut_short}}) == Names{"clean"});
  CHECK(names({finished, {fresh, -1ms, 2ms, reset}}) == Names{"clean", "drains_itself"});
  CHECK(names({{pooled, -100ms, -99ms}, too_late}) == Names{"clean"});
  CHECK(names({finished}, {.plan = {.order = Order::signal_first}}) == Names{"clean"});
  CHECK(names({finished}, {.plan = {.recognises = true}}) == Names{"clean"});
}

TEST_CASE("a failure before the stop is not blamed on the stop") {
  const Advice advice{{drained({{fresh, -1s, -900ms, server_error}, {fresh, 1s, 1s, refused}})}};
  CHECK(advice.names == Names{"fails_under_load"});
}

TEST_CASE("refused requests call for a delay, or for a grace period that has room for one") {
  const auto run = drained({{fresh, 4s, 4s, refused}});
  const Advice soon{{run}, {.lag = 5s}};
  CHECK(soon.names == Names{"stops_too_early"});
  CHECK(contains(soon.text, "--delay 6s."));

  const Advice late{{run}, {.lag = 14s}};
  CHECK(late.names == Names{"grace_period"});
  CHECK(contains(late.text, "--grace-period 45s"));
}

TEST_CASE("requests that were cut call for more time, or for a count") {
  const Request cut{fresh, 1s, 20s, reset};
  const auto run_with = [&](Duration longest) { return drained({{fresh, -longest, 0s}, cut}); };
  CHECK(Advice{{run_with(40s)}}.names == Names{"grace_period"});
  CHECK(Advice{{run_with(40s)}, {.plan = {.order = Order::signal_first}}}.names ==
        Names{"cuts_requests"});
  CHECK(Advice{{run_with(1s)}}.names == Names{"cuts_requests"});

  const Advice advice{{run_with(6s)}, {.plan = {.timing = {.deadline = 4s}}}};
  CHECK(advice.names == Names{"deadline"});
  CHECK(contains(advice.text, "--deadline 10s"));
}

TEST_CASE("pinned clients that stay to the end need the recipe, also when none of them failed") {
  CHECK(Advice{{drained({{pinned, 20s, 20s, reset}}, died(20s))}}.names == Names{"pinned_clients"});
  CHECK(Advice{{drained({{pinned, 19s, 19s}}, died(20s))}}.names == Names{"pinned_clients"});
  CHECK(Advice{{drained({{pinned, 29500ms, 29600ms}}, killed(30s))}}.names ==
        Names{"pinned_clients"});
  CHECK(Advice{{drained({{pinned, 2s, 2100ms}})}}.names == Names{"clean"});
}

TEST_CASE("KILL calls for a longer grace period where the time that is needed is known") {
  const auto overdue = drained({}, killed(30s));
  CHECK(Advice{{overdue}}.names == Names{"never_exits"});
  CHECK(Advice{{bare({}, killed(30s)), overdue}}.names == Names{"never_exits"});
  CHECK(contains(Advice{{bare({}, exited(29s)), overdue}}.text, "--grace-period 33s"));
  CHECK(contains(Advice{{overdue}, {.plan = {.timing = {.deadline = 60s}}}}.text,
                 "--grace-period 69s"));
}

TEST_CASE("a stop that idle connections held to the deadline is clean, but gets advice") {
  const Run run{Method::ebbtide, {{pooled, 1s, 1s}}, 20s, died(20s)};
  CHECK(is_clean(run));
  CHECK(Advice{{run}}.names == Names{"idle_connections"});
}

TEST_CASE("the result is a table of totals, one of failures, and the advice") {
  const std::vector runs{bare({{fresh, 0s, 0s, refused}, {pinned, 0s, 0s, cut_short}}, died(20ms)),
                         drained({{fresh, 0s, 1s}}, killed(30s))};
  const std::vector<Finding> findings{{"name", "Some words that do not fit on one line\x1b."}};
  CHECK(render_result(runs, findings, {.columns = 30, .colour = false}) ==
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
        });
}

TEST_CASE("the timeline shows when requests were served, and when they failed") {
  const std::vector runs{bare({{fresh, -1s, -100ms}, {fresh, 1s, 1s, refused}}, died(0s)),
                         drained({{fresh, -3s, 1900ms}})};
  const Options options{.compare = false};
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

TEST_CASE("the JSON has each run's totals, and the advice as one text") {
  const std::vector runs{drained({{pooled, 0s, 1s, server_error}})};
  const auto json = render_json(runs, std::vector<Finding>{{"a", "One."}, {"b", "Two."}});
  CHECK(json.starts_with(
      R"({"clean":false,"runs":[{"name":"ebbtide","sent":1,"failed":1,"seconds":3,)"));
  CHECK(contains(json, R"("pooled":{"refused":0,"reset":0,"cut_short":0,"5xx":1})"));
  CHECK(json.ends_with(R"("advice":"One. Two.","findings":["a","b"]})"));
}

}  // namespace
}  // namespace ebbtide::rehearse
