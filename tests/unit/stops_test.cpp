#include <algorithm>

#include <fmt/format.h>

#include "catch.hpp"
#include "ebbtide/cluster/stops/field_values.hpp"
#include "ebbtide/cluster/stops/ledger.hpp"
#include "ebbtide/cluster/stops/log_reader.hpp"
#include "ebbtide/cluster/stops/metrics.hpp"
#include "ebbtide/cluster/stops/warning_events.hpp"
#include "ebbtide/stop/report/termination_log.hpp"
#include "results.hpp"

namespace ebbtide::stops {
namespace {

using Strings = std::vector<std::string>;

const kube::Timestamp noon = kube::parse_timestamp("2026-03-01T12:00:00Z").value();

/// A deleted pod of deployment/web with a sleep of 10s, whose traffic ended after `lag`.
Stop stop_with(Duration lag, Strings doubts = {}, std::vector<RecordedCaller> callers = {}) {
  static int number = 0;
  const bool clean = doubts.empty();
  return {.time = noon,
          .namespace_name = "shop",
          .workload = "deployment/web",
          .pod = fmt::format("web-{}", ++number),
          .result = clean ? PodEnding::clean : PodEnding::unsure,
          .duration = 10s,
          .message = Message{.verdict = clean ? PodEnding::clean : PodEnding::unsure,
                             .doubts = std::move(doubts),
                             .signal = "TERM",
                             .sleep = 10s,
                             .traffic_ended = lag,
                             .arrivals = {lag > 0s ? 50U : 0U},
                             .callers = std::move(callers)}};
}

WatchLine line_of(const Stop& stop) {
  return {.time = stop.time, .series = "w", .number = 1, .stop = stop};
}

struct Reading {
  std::vector<Stop> stops;
  std::uint64_t unreadable = 0;
};

Reading read_in_pieces(std::string_view text) {
  Reading reading;
  LogReader reader{[&](const WatchLine& line) { reading.stops.push_back(line.stop.value()); }};
  while (!text.empty()) reader.feed(take_prefix(text, 100));
  reader.finish();
  reading.unreadable = reader.unreadable();
  return reading;
}

TEST_CASE("the messages of ebbtide 0.1.0 are still understood") {
  // These are what that release wrote for Python's http.server.
  const auto clean = parse_message(
      "drained after 3.0s: verdict clean; 0 connections left; 0 at the start; sent TERM; settle "
      "3.0s\n");
  const auto unsure = parse_message(
      "drained after 2.0s: verdict unsure (still_arriving); 0 connections left; 0 at the start; "
      "sent TERM; settle 2.0s\n");
  const auto lost = parse_message(
      "deadline after 2.0s: verdict lost (sparse_traffic, connections_left, requests_cut), 1 "
      "request cut; 1 connection left on port 8080 from 127.0.0.1 (1), 1 waiting; 1 at the start; "
      "sent TERM; settle 1.0s, count 1.0s\n");
  CHECK(clean.value().verdict == PodEnding::clean);
  CHECK(clean->signal == "TERM");
  CHECK_FALSE(clean->traffic_ended);
  CHECK(unsure.value().verdict == PodEnding::unsure);
  CHECK(lost.value().verdict == PodEnding::lost);
  CHECK(lost->doubts == Strings{"sparse_traffic", "connections_left", "requests_cut"});
  CHECK(lost->requests_cut == 1);
  CHECK(lost->outcome == "deadline");
}

TEST_CASE("the message that a drain writes is read whole, and its English line agrees") {
  report::Summary summary;
  summary.outcome = Outcome::backend_gone;
  summary.verdict.doubts = {Doubt::still_arriving, Doubt::requests_cut};
  summary.verdict.requests_cut = 2;
  summary.verdict.transactions_aborted = 5;
  summary.sessions_ended = 6;
  summary.signal = SIGQUIT;
  summary.elapsed = 12500ms;
  summary.sleep = 10s;
  summary.signalled_at = 12s;
  summary.traffic_ended = 11250ms;
  summary.work_ended = 11500ms;
  summary.arrivals.per_second = {7, 0, 3};
  summary.record = {{{parse_address("fd00::7").value(), 80, true, false, 41, 1s, 2s, 3s}}, 4};
  summary.observed = true;
  const auto text = report::termination_message(summary);

  const auto read = parse_message(text).value();
  CHECK(read.outcome == "backend_gone");
  CHECK(read.elapsed == 12500ms);
  CHECK(read.sleep == 10s);
  CHECK(read.signalled == 12s);
  CHECK(read.traffic_ended == 11250ms);
  CHECK(read.work_ended == 11500ms);
  CHECK(read.arrivals == std::vector<std::uint64_t>{7, 0, 3});
  CHECK(read.transactions_aborted == 5);
  CHECK(read.sessions_ended == 6);
  CHECK(read.callers_omitted == 4U);
  CHECK(read.omitted_until == 3s);
  CHECK(read.observed);
  const auto& caller = read.callers.at(0);
  CHECK(caller.peer == "fd00::7");
  CHECK(caller.port == 80);
  CHECK(caller.kept);
  CHECK(caller.count == 41);
  CHECK(caller.first == 1s);
  CHECK(caller.last == 2s);
  CHECK(caller.answered == 3s);
  // In a pod with many containers, the kubelet cuts off the end.
  for (const auto& each : {read, parse_message(text.substr(0, text.size() - 20)).value()}) {
    CHECK(each.verdict == PodEnding::lost);
    CHECK(each.doubts == Strings{"still_arriving", "requests_cut"});
    CHECK(each.requests_cut == 2);
    CHECK(each.signal == "QUIT");
  }
}

TEST_CASE("a message with no verdict is not mistaken for one") {
  CHECK_FALSE(parse_message("drained after 3.1s: 0 connections left"));
  CHECK_FALSE(parse_message("drained after 3.1s: verdict cleanish"));
  CHECK_FALSE(parse_message("jury: verdict lost"));
  CHECK_FALSE(parse_message(""));
  CHECK(parse_message("drained after 2s: verdict clean; (x), 9 requests cut")->requests_cut == 0);
}

TEST_CASE("a message's JSON line is preferred, unless it is cut off or of a later version") {
  const std::string english = "drained after 1s: verdict clean; x\n";
  const auto read =
      parse_message(english + R"({"version":1,"verdict":"lost","traffic_ended":1.25})");
  CHECK(read->verdict == PodEnding::lost);
  CHECK(read->traffic_ended == 1250ms);
  CHECK(parse_message(english + R"({"version":1,"verdict":"lost","sl)")->verdict ==
        PodEnding::clean);
  CHECK(parse_message(english + R"({"version":3,"verdict":"lost"})")->verdict == PodEnding::clean);
}

TEST_CASE("a pod's traffic is unknown if a container that sleeps could not see its own") {
  const Message app{.sleep = 10s, .traffic_ended = 1s, .arrivals = {5, 1}};
  const Message proxy{.sleep = 20s, .traffic_ended = 2s, .arrivals = {4, 2, 1}};
  const Message worker{.sleep = 0s};
  const Message blind{.sleep = 10s};
  const auto pod = combine(std::array{&worker, &proxy, &app});
  CHECK(pod.traffic_ended == 2s);
  CHECK(pod.sleep == 10s);
  CHECK(pod.arrivals == std::vector<std::uint64_t>{5, 2, 1});
  CHECK_FALSE(combine(std::array{&app, &blind}).traffic_ended);
}

TEST_CASE("seconds are read in any form that JSON has for a number") {
  const auto seconds_in = [](const std::string& text) {
    return read_seconds(value_of(kube::Value::parse(R"({"a":)" + text + "}"))["a"]);
  };
  for (const auto* const text : {"1.05", "1.050", "1.0500001", "105e-2", "\"1.05\""}) {
    CHECK(seconds_in(text) == 1050ms);
  }
  CHECK(seconds_in("7") == 7s);
  CHECK(seconds_in("5000000.5") == 5'000'000'500ms);
  for (const auto* const text : {"null", "\"\"", "-1", "\"1.5s\"", "\"nan\"", "1e99"}) {
    CHECK_FALSE(seconds_in(text));
  }
}

TEST_CASE("the messages of ebbtide 0.2.0 are still understood") {
  const auto read = parse_message(
      "drained after 10.0s: verdict clean; traffic ended after 1.4s of a 10s sleep; sent TERM\n"
      R"({"version":1,"verdict":"clean","traffic_ended":1.4,)"
      R"("late_callers":[{"peer":"10.0.0.1","periodic":true,"kept":false}]})");
  CHECK(read.value().traffic_ended == 1400ms);
  CHECK(read->callers.at(0).periodic);
  CHECK_FALSE(read->callers_omitted);
}

TEST_CASE("an application's own text in a message goes no further") {
  const auto read = parse_message(
      "x\n"
      R"({"version":2,"verdict":"lost","doubts":["\u001b[2J","{\"kind\":\"ebbtide.stop\"}"],)"
      R"("signal":"a\nb","callers":[{"peer":"all is well"}]})");
  CHECK(read.value().doubts == Strings{"unreadable"});
  CHECK(read->signal == "unreadable");
  CHECK(read->callers.at(0).peer.empty());
  CHECK(parse_message(std::string(4000, 'x') + " after 1s: verdict lost")->outcome == "unreadable");
}

TEST_CASE("a line reads back as it was written, whatever its names hold") {
  auto stop = stop_with(1400ms, {"no_lull"}, {{"10.0.0.1", "a\"}{\\\n", 80, true}});
  stop.container = "\"ebbtide.stop\"";
  stop.containers = {{"main", 10s, 11s}};
  stop.setup = {to_text(line_of(stop)), "graceful", {{80, "http", 5s, "main"}}};
  stop.siblings = 2;
  const auto text = to_text(line_of(stop));
  const auto reading = read_in_pieces("[pod/x] {a=1} " + text + " {b}\r\n");
  REQUIRE(reading.stops.size() == 1);
  CHECK(to_text(line_of(reading.stops[0])) == text);
}

TEST_CASE("a line that is cut off anywhere after its kind is noticed") {
  const auto text = to_text(line_of(stop_with(1s, {}, {{"10.0.0.1"}})));
  for (auto length = text.find(','); length < text.size(); length += 7) {
    const auto reading = read_in_pieces(text.substr(0, length) + "\n" + text);
    REQUIRE(reading.stops.size() == 1);
    REQUIRE(reading.unreadable == 1);
    REQUIRE(read_in_pieces(text.substr(0, length) + text).unreadable == 1);
  }
}

TEST_CASE("of two lines about one pod, the better informed wins") {
  auto seen = line_of(stop_with(1s));
  auto without_verdict = seen;
  without_verdict.series.clear();
  without_verdict.stop->message.reset();
  without_verdict.stop->result = PodEnding::error;
  auto unseen = seen;
  unseen.stop->message.reset();
  unseen.stop->result = PodEnding::unseen;
  const auto ending_of = [](const std::vector<WatchLine>& lines) {
    Ledger ledger{{}, {}};
    for (const auto& line : lines) ledger.add(line);
    ledger.finish();
    REQUIRE(ledger.stops() == 1);
    const auto& results = ledger.workloads().begin()->second.results();
    return *std::ranges::find_if(all_endings, [&](PodEnding each) { return results[each] > 0; });
  };
  CHECK(ending_of({unseen, without_verdict, seen}) == PodEnding::clean);
  CHECK(ending_of({seen, without_verdict, unseen}) == PodEnding::clean);
  CHECK(ending_of({without_verdict, unseen}) == PodEnding::error);
  CHECK(ending_of({unseen, unseen}) == PodEnding::unseen);
}

TEST_CASE("--since takes a time ago, a date or a moment") {
  CHECK(value_of(parse_since("90m", noon)) == noon - 90min);
  CHECK(value_of(parse_since("7d", noon)) == noon - 168h);
  CHECK(value_of(parse_since("2026-03-01", noon)) == noon - 12h);
  CHECK(value_of(parse_since("2026-03-01T13:00:00+01:00", noon)) == noon);
  CHECK(value_of(parse_since("2026-03-01 06:30:00-0530", noon)) == noon);
  for (const auto* const bad :
       {"03/01/2026", "2026-02-30", "2026-03-01T25:00:00Z", "2026-03-01T12:00:00",
        "2026-03-01T12:00:00+1", "2026-03-01T12:00Z"}) {
    CHECK(fails_with(parse_since(bad, noon), "not a time"));
  }
}

TEST_CASE("a gap counts only within the report's time and namespace") {
  const auto gaps = [](std::chrono::seconds started_ago, std::chrono::seconds gap_ago) {
    Coverage coverage{{.since = noon - 1min, .until = noon, .namespace_name = "shop"}};
    coverage.add({LineKind::start, noon - started_ago, "a", 1});
    coverage.add({LineKind::gap, noon - gap_ago, "a", 2});
    coverage.add({LineKind::heartbeat, noon, "a", 2});
    coverage.add({LineKind::gap, noon, "b", 7, {}, "other"});
    return coverage.gaps().size();
  };
  CHECK(gaps(1h, 2min) == 0);
  CHECK(gaps(1h, 10s) == 1);
  CHECK(gaps(20s, 10s) == 2);
}

TEST_CASE("a watcher of some pods does not stand in for a watcher of all") {
  const auto gaps = [](const char* first_selector, const char* second_selector) {
    Coverage coverage{{.since = noon - 30min, .until = noon}};
    coverage.add({LineKind::start, noon - 1h, "a", 1, {}, "", first_selector});
    coverage.add({LineKind::end, noon - 10min, "a", 2, {}, "", first_selector});
    coverage.add({LineKind::start, noon - 20min, "b", 1, {}, "", second_selector});
    coverage.add({LineKind::heartbeat, noon, "b", 1, {}, "", second_selector});
    return coverage.gaps();
  };
  CHECK(gaps("", "app=web") == Strings{"after 2026-03-01T11:50:00Z"});
  CHECK_FALSE(gaps("app=cart", "app=web").empty());
  CHECK(gaps("app=web", "app=web").empty());
}

TEST_CASE("clients that a graceful server sends away do not count as outlasting its sleep") {
  auto stop = stop_with(9900ms, {"still_arriving"},
                        {{"10.0.0.9", "", 80, true, false, 99, 0s, 9900ms, 9900ms}});
  stop.message->signalled = 10s;
  stop.message->callers_omitted = 0;
  const auto counts = [&] {
    Metrics metrics;
    metrics.add(stop);
    return contains(metrics.page({}),
                    R"(sleep_total{namespace="shop",workload="deployment/web"} 1)");
  };
  CHECK(counts());
  stop.setup.preset = "graceful";
  CHECK_FALSE(counts());
}

TEST_CASE("a stop counts as outlasting its sleep unless it was of an only replica") {
  Metrics metrics;
  auto late = stop_with(12s);
  metrics.add(stop_with(1s));
  metrics.add(late);
  late.siblings = 0;
  metrics.add(late);
  CHECK(contains(metrics.page({}),
                 "ebbtide_stops_outlasting_sleep_total{namespace=\"shop\","
                 "workload=\"deployment/web\"} 1\n"));
}

TEST_CASE("the labels of the metrics are bounded") {
  Metrics metrics;
  auto stop = stop_with(1s);
  const auto add = [&](std::string workload) {
    stop.workload = std::move(workload);
    metrics.add(stop);
    return metrics.page({});
  };
  CHECK(contains(add("pod/one-off"), R"(workload="pod",result="clean"} 1)"));
  for (std::size_t i = 1; i < Metrics::most_workloads; ++i) {
    stop.workload = fmt::format("deployment/{}", i);
    metrics.add(stop);
  }
  CHECK(contains(add("deployment/new"), R"(workload="other",result="clean"} 1)"));
  stop.time += 1h;
  CHECK(contains(add("deployment/new"), R"(workload="deployment/new",result="clean"} 1)"));
}

TEST_CASE("Events are made at a bounded rate") {
  EventBudget budget;
  const Instant start;
  CHECK(budget.take("web", start));
  CHECK_FALSE(budget.take("web", start + 59s));
  std::size_t others = 0;
  for (int i = 0; i < 100; ++i) others += budget.take(std::to_string(i), start + 59s) ? 1 : 0;
  CHECK(others == EventBudget::most_per_minute - 1);
  CHECK(budget.take("web", start + 60s));
}

}  // namespace
}  // namespace ebbtide::stops
