#include <algorithm>

#include <fmt/format.h>

#include "catch.hpp"
#include "ebbtide/base/core/text.hpp"
#include "ebbtide/cluster/stops/workload_history.hpp"

namespace ebbtide::stops {
namespace {

using Callers = std::vector<RecordedCaller>;

RecordedCaller calls(const char* peer, std::uint64_t count, Duration first, Duration last) {
  return {
      .peer = peer, .port = 8080, .count = count, .first = first, .last = last, .answered = last};
}

RecordedCaller named(RecordedCaller caller, const char* name) {
  caller.name = name;
  return caller;
}

RecordedCaller balancer(Duration until) { return calls("10.0.0.9", 30 * until / 1s, 0s, until); }

RecordedCaller kubelet(std::uint64_t count, Duration first, Duration last) {
  return named(calls("10.0.0.1", count, first, last), "node/n");
}

/// A deleted pod with a sleep of 10s and a readiness probe every 5s. Each caller's calls are spread
/// evenly between its first and its last.
Stop stop_with(const Callers& callers) {
  Message message{.outcome = "drained",
                  .signal = "TERM",
                  .elapsed = 10s,
                  .sleep = 10s,
                  .signalled = 10s,
                  .traffic_ended = 0s,
                  .work_ended = 0s,
                  .arrivals = std::vector<std::uint64_t>(30),
                  .callers = callers,
                  .callers_omitted = 0};
  for (const auto& caller : callers) {
    if (caller.periodic) continue;
    message.traffic_ended = std::max(message.traffic_ended, caller.last);
    message.work_ended = std::max(message.work_ended, caller.answered);
    const auto step = (*caller.last - *caller.first) / std::max<long>(caller.count - 1, 1);
    for (long i = 0; i < static_cast<long>(caller.count); ++i) {
      ++message.arrivals.at((*caller.last - i * step) / 1s);
    }
  }
  if (message.traffic_ended > 9s) {
    message.verdict = PodEnding::unsure;
    message.doubts = {"still_arriving"};
  }
  return {.workload = "deployment/web",
          .node = "n",
          .result = message.verdict,
          .container = "main",
          .exit_code = 0,
          .duration = 10s,
          .message = message,
          .containers = {{"main", 10s, 10s}},
          .setup = {.status = "protected", .ports = {{8080, "http", 5s}, {9090, "metrics"}}},
          .siblings = 2};
}

const Stop usual = stop_with({balancer(1400ms)});

Recommendation after(int times, const Stop& stop, const std::vector<Stop>& others = {}) {
  WorkloadHistory history;
  for (int i = 0; i < times; ++i) history.add(stop);
  for (const auto& other : others) history.add(other);
  return history.recommend();
}

report::Advice advice(const Stop& stop) { return after(12, stop).advice; }
report::Advice advice_after_one(const Stop& odd) { return after(60, usual, {odd}).advice; }

/// The annotations that are advised after twelve such stops.
std::string annotations_for(const Stop& stop) {
  return join(texts_of(after(12, stop).annotations,
                       [](const Annotation& each) { return each.key + ": " + each.value; }),
              "; ");
}

TEST_CASE("the shortest sleep has a margin") {
  CHECK(report::shortest_sleep(100ms) == 2s);
  CHECK(report::shortest_sleep(1400ms) == 3s);
  CHECK(report::shortest_sleep(13s) == 20s);
  CHECK(report::shortest_sleep(1s, 100ms) == 3s);
  CHECK(report::shortest_sleep(1s, 500ms) == 5s);
  CHECK(report::shortest_sleep(8s, 0s, 100ms) == 10s);
  CHECK(report::shortest_sleep(8s, 0s, 2s) == 14s);
}

TEST_CASE("a shorter sleep takes ten stops that had traffic") {
  CHECK(after(62, usual).advice.text.starts_with(
      "Traffic ended within 1.4s in all 62 stops; `ebbtide/sleep: 3s` would save 7s"));
  CHECK(after(10, usual).annotations.at(0).value == "3s");
  CHECK(after(9, usual, std::vector(50, stop_with({}))).advice.name == "too_few_stops");
  CHECK(advice(stop_with({calls("10.0.0.9", 6, 0s, 1400ms)})).sleep == 6s);
}

TEST_CASE("the advised sleep covers one straggler, and one slow answer") {
  CHECK(advice_after_one(stop_with({balancer(1s), calls("10.0.0.8", 1, 3s, 3s)})).sleep == 8s);
  CHECK(advice_after_one(stop_with({balancer(1s), calls("10.0.0.8", 1, 7s, 7s)})).name ==
        "keep_sleep");
  auto slow = balancer(1s);
  slow.answered = 3s;
  CHECK(advice_after_one(stop_with({slow})).sleep == 8s);
  auto unlisted = usual;
  unlisted.message->work_ended = 3s;
  CHECK(advice_after_one(unlisted).sleep == 8s);
  unlisted.message->work_ended.reset();
  CHECK_FALSE(advice_after_one(unlisted).sleep);
}

TEST_CASE("traffic that was not seen to its end forbids a shorter sleep") {
  auto blind = usual;
  blind.message->traffic_ended.reset();
  CHECK(advice_after_one(blind).name == "traffic_unseen");
  auto cut_off = usual;
  cut_off.message->signalled = 1500ms;
  cut_off.message->doubts = {"still_arriving"};
  CHECK(contains(advice_after_one(cut_off).text, "at least 1.4s; keep the sleep"));
  auto crowded = stop_with({kubelet(1, 3s, 3s)});
  crowded.message->callers_omitted = 3;
  crowded.message->omitted_until = 3s;
  CHECK(advice_after_one(crowded).sleep == 8s);
}

TEST_CASE("a late probe does not stand for the callers that a message left out") {
  auto crowded = stop_with({kubelet(1, 8s, 8s), balancer(1400ms)});
  crowded.message->callers_omitted = 30;
  crowded.message->omitted_until = 1200ms;
  CHECK(advice(crowded).sleep == 3s);
}

TEST_CASE("probes and scrapes are set aside, and named") {
  auto scrape = named(calls("10.0.0.5", 1, 8s, 8s), "monitoring/deployment/agent");
  scrape.port = 9090;
  const auto said = advice(stop_with({balancer(1400ms), kubelet(2, 4800ms, 9800ms), scrape}));
  CHECK(said.sleep == 3s);
  CHECK(contains(said.text, "scrapes by monitoring/deployment/agent, the kubelet's probes"));
}

TEST_CASE("clients are no scrapers for calling a port whose name suggests metrics") {
  auto busy = balancer(8s);
  busy.port = 9090;
  CHECK(advice(stop_with({balancer(1s), busy})).name == "keep_sleep");

  auto sparse = stop_with({balancer(1s), calls("10.0.0.8", 1, 8s, 8s)});
  sparse.message->callers.back().port = 9090;
  for (const auto* const name : {"prom", "http-envoy-prom", "prometheus", "http-metrics"}) {
    sparse.setup.ports.back().name = name;
    CHECK(advice(sparse).name == "shorter_sleep");
  }
  sparse.setup.ports.back().name = "promotions";
  CHECK(advice(sparse).name == "keep_sleep");
}

TEST_CASE("a stop whose measurements the kubelet cut off forbids a shorter sleep") {
  auto cut_off = usual;
  cut_off.message = parse_message("verdict lost (requests_cut): the server exited\n{\"vers");
  cut_off.containers.front().sleep.reset();
  auto later = usual;
  later.time += 1h;
  CHECK(after(12, usual, {cut_off, later}).advice.name == "traffic_unseen");
  CHECK(after(12, later, {cut_off}).advice.name == "shorter_sleep");
}

TEST_CASE("a call is no probe if it is one too many, or from another node, or to another port") {
  auto elsewhere = kubelet(1, 8s, 8s);
  elsewhere.port = 8081;
  for (const auto& caller :
       {kubelet(2, 6s, 8s), named(kubelet(1, 8s, 8s), "node/other"), elsewhere}) {
    CHECK(advice(stop_with({balancer(1s), caller})).name == "keep_sleep");
  }
}

/// Clients until 1.4s and then single calls, all from one address.
Callers sharing(const char* peer, std::initializer_list<Duration> single_calls) {
  Callers callers{calls(peer, 42, 0s, 1400ms)};
  for (const auto time : single_calls) callers.push_back(calls(peer, 1, time, time));
  for (auto& caller : callers) caller.name = caller.peer == "10.0.0.1" ? "node/n" : "";
  return callers;
}

TEST_CASE("probes are told from clients that come through the node, or through a mesh's proxy") {
  const auto* const peer = GENERATE("10.0.0.1", "127.0.0.6");
  CHECK(advice(stop_with(sharing(peer, {3200ms, 8200ms}))).sleep == 3s);
  CHECK(advice(stop_with(sharing(peer, {1700ms, 3200ms, 8200ms}))).sleep == 3s);
  CHECK(advice(stop_with(sharing(peer, {3200ms, 6s, 8200ms}))).name == "keep_sleep");
  CHECK(advice(stop_with(sharing(peer, {3200ms, 8200ms, 8900ms}))).name == "keep_sleep");
}

TEST_CASE("a probe does not hide a slow answer to a client that has its address") {
  auto callers = sharing("10.0.0.1", {3200ms, 8200ms});
  callers.front().answered = 5s;
  CHECK(advice(stop_with(callers)).sleep == 7s);
}

TEST_CASE("the uneven probes of a starved kubelet are no reason for a longer sleep") {
  auto stop = stop_with(sharing("10.0.0.1", {4s, 10500ms, 13s, 17s, 18500ms}));
  stop.message->signalled = 19s;
  CHECK(advice(stop).name == "keep_sleep");
}

TEST_CASE("what a proxy in the pod passes on is judged by the proxy's own callers") {
  auto callers = sharing("10.0.0.1", {3200ms, 8200ms});
  callers.push_back(named(calls("10.0.0.5", 1, 8400ms, 8400ms), "mon/statefulset/prometheus"));
  auto& inner = callers.emplace_back(calls("127.0.0.1", 45, 0s, 8500ms));
  inner.port = 8081;
  CHECK(advice(stop_with(callers)).sleep == 3s);
  inner.last = inner.answered = 7600ms;
  CHECK(contains(advice(stop_with(callers)).text, "needed by 127.0.0.1 for up to 7.6s"));
}

TEST_CASE("a mesh's traffic does not pass for the probe that came beside its last call") {
  auto meshed = calls("127.0.0.6", 200, 0s, 8100ms);
  meshed.port = 8081;
  CHECK(advice(stop_with({kubelet(2, 3200ms, 8200ms), meshed})).name == "keep_sleep");
}

TEST_CASE("probes that have an entry of their own explain no other call from the node") {
  auto probes = kubelet(3, 0s, 10s);
  probes.periodic = true;
  CHECK(advice(stop_with({balancer(1s), probes})).sleep == 3s);
  CHECK(advice(stop_with({balancer(1s), probes, kubelet(1, 8s, 8s)})).name == "keep_sleep");
}

TEST_CASE("a periodic caller is a health check only if most stops have one") {
  auto periodic = calls("35.191.0.4", 5, 1s, 9s);
  periodic.periodic = true;
  const auto stop = stop_with({balancer(1400ms), periodic});
  CHECK(advice(stop).sleep == 3s);
  CHECK(contains(advice(stop).text, "35.191.0.4"));
  CHECK(advice_after_one(stop).name == "keep_sleep");
}

TEST_CASE("only deleted pods under the latest settings are judged") {
  auto restart = stop_with({balancer(19s)});
  restart.trigger = Trigger::restarted;
  restart.result = PodEnding::killed;
  restart.time += 1h;
  CHECK(advice_after_one(restart).sleep == 3s);

  auto night = stop_with({});
  night.time += 1h;
  night.message->sleep = 30s;
  CHECK(after(1, night, std::vector(12, stop_with({balancer(9900ms)}))).advice.name ==
        "too_few_stops");
}

TEST_CASE("traffic that outlasts the sleep asks for a longer one") {
  CHECK(advice_after_one(stop_with({balancer(13s)})).name == "late_balancer");
  CHECK(advice_after_one(stop_with({balancer(13s)})).sleep == 20s);
  CHECK(advice(stop_with({balancer(9900ms)})).sleep == 15s);
}

TEST_CASE("no longer sleep is advised where it would only lengthen an outage") {
  auto alone = stop_with({balancer(20s)});
  alone.siblings = 0;
  CHECK(advice(alone).name == "only_replica");
  CHECK_FALSE(advice(alone).sleep);
  auto member = stop_with({balancer(20s)});
  member.workload = "statefulset/db";
  CHECK(advice(member).name == "replaced_after_exit");
  CHECK_FALSE(advice(member).sleep);
}

TEST_CASE("a container is not shortened below a neighbour that needs it") {
  auto stop = usual;
  stop.containers.push_back({"proxy", 30s, 30s});
  const auto annotations = after(12, stop).annotations;
  CHECK(annotations.at(0).value == "3s");
  CHECK(annotations.at(1).key == "ebbtide/sleep.proxy");
  CHECK(annotations.at(1).value == "23s");
  stop.containers.back() = {"has-its-own-hook", std::nullopt, 4s};
  CHECK(advice(stop).sleep == 6s);
}

TEST_CASE("a container with no sleep is not given one by the advice for its neighbours") {
  auto stop = usual;
  stop.containers.push_back({"jobs", 0s, 1s});
  CHECK(annotations_for(stop) == "ebbtide/sleep: 3s; ebbtide/sleep.jobs: 0s");
  // Were `jobs` protected too, `main` would outlive it by the whole of its old sleep.
  stop.message->observed = true;
  CHECK(annotations_for(stop) == "ebbtide/sleep: 3s; ebbtide/containers: main");
}

TEST_CASE("a server with no hook is to be protected, even if its sidecar sleeps") {
  auto stop = stop_with({calls("127.0.0.1", 5, 0s, 100ms)});
  stop.message->observed = true;
  stop.containers = {{"main", 0s, 100ms}, {"proxy", 10s, 10s}};
  stop.setup.ports.front().container = "main";
  CHECK(advice(stop).name == "unprotected");
  // Protection gives it no sleep here, so its traffic stays unknown.
  stop.workload = "statefulset/db";
  CHECK(advice(stop).name == "traffic_unseen");
  stop.setup.ports.front().container = "proxy";
  CHECK(advice(stop).name == "shorter_sleep");
}

TEST_CASE("a pod that was not injected is told that it reads no annotation") {
  auto stop = usual;
  CHECK_FALSE(contains(advice(stop).text, "Only an injected pod"));
  stop.setup.status = GENERATE("", "skipped: it has ebbtide already");
  CHECK(contains(advice(stop).text, "Only an injected pod"));
}

TEST_CASE("a longer grace period is not asked for once it has been given") {
  auto killed = usual;
  killed.result = PodEnding::killed;
  killed.grace_period = 30s;
  if (GENERATE(false, true)) killed.message.reset();
  auto later = usual;
  later.time += 1h;
  later.grace_period = 30s;
  CHECK(after(12, usual, {killed, later}).advice.name == "needs_grace");
  later.grace_period = 60s;
  CHECK(after(12, usual, {killed, later}).advice.name != "needs_grace");
}

TEST_CASE("a fault that the latest stops did not have is dated, since it may have been mended") {
  auto alone = stop_with({balancer(20s)});
  alone.siblings = 0;
  auto later = usual;
  later.time += 1h;
  CHECK(contains(after(12, later, {alone}).advice.text, "last seen at 1970-01-01T00:00:00Z"));
  CHECK_FALSE(contains(advice(alone).text, "last seen"));
}

TEST_CASE("a caller that stays on its connection is named, unless the server can dismiss it") {
  auto pool = named(balancer(9990ms), "shop/deployment/cart");
  pool.kept = true;
  auto stop = stop_with({kubelet(2, 4900ms, 9900ms), pool});
  CHECK(contains(advice_after_one(stop).text,
                 "shop/deployment/cart never left its kept connection in 1 of 61"));
  stop.setup.ports.at(0).name = "grpc";
  CHECK(advice(stop).name == "drains_itself");
  stop.setup.preset = "graceful";
  CHECK(advice(stop).name == "unsure");
}

TEST_CASE("a server that closed its streams by itself at the deadline wants the graceful preset") {
  auto stop = usual;
  stop.message->outcome = "deadline";
  CHECK(after(1, stop).annotations.at(0).value == "graceful");
  stop.message->verdict = stop.result = PodEnding::lost;
  CHECK(advice(stop).name == "needs_grace");
}

TEST_CASE("the graceful preset is not advised where the wait has let answers finish") {
  auto download = balancer(1s);
  download.answered = 15s;
  auto finished = stop_with({download});
  finished.message->signalled = 15s;
  auto held = usual;
  held.result = held.message->verdict = PodEnding::unsure;
  held.message->doubts = {"connections_left"};
  held.message->outcome = "deadline";
  CHECK(after(20, finished, {held}).advice.name == "unsure");
}

TEST_CASE("a server that is always killed may ignore TERM, and any other needs more grace") {
  auto wrapped = usual;
  wrapped.result = PodEnding::killed;
  auto hooked = wrapped;
  hooked.message->signal.clear();
  auto silent = wrapped;
  silent.message.reset();
  CHECK(advice(hooked).name == "ignores_term");
  CHECK(advice(silent).name == "ignores_term");
  for (const auto& stop : {wrapped, hooked, silent}) {
    CHECK(advice_after_one(stop).name == "needs_grace");
  }
}

TEST_CASE("an observed pod with no hook is to be protected, unless it is a worker") {
  auto stop = stop_with({});
  stop.message->sleep = 0s;
  stop.message->observed = true;
  stop.message->traffic_ended.reset();
  CHECK(after(1, stop).advice.name == "unprotected");
  stop.setup.ports = {{9090, "metrics"}};
  CHECK(after(1, stop).advice.name == "worker");
}

TEST_CASE("an observed only replica is told to add one, since protection gives it no sleep") {
  auto stop = stop_with({});
  stop.message->sleep = 0s;
  stop.message->observed = true;
  stop.message->traffic_ended.reset();
  stop.workload = "statefulset/search";
  stop.siblings = 0;
  stop.setup.status.clear();
  CHECK(after(1, stop).advice.name == "only_replica");
  CHECK_FALSE(contains(after(1, stop).advice.text, "ebbtide/inject=false"));
  stop.setup.status = "observed";
  CHECK(contains(after(1, stop).advice.text, "ebbtide/inject=false"));
}

TEST_CASE("a worker with a metrics port is told to skip the sleep") {
  auto scrape = calls("10.0.0.5", 1, 9500ms, 9500ms);
  scrape.port = 9090;
  auto stop = stop_with({scrape});
  CHECK(advice(stop).name == "too_few_stops");
  stop.setup.ports = {{9090, "metrics"}};
  // The preset alone would leave it the sleep of its old hook.
  CHECK(annotations_for(stop) == "ebbtide/sleep: 0s; ebbtide/preset: worker");
  CHECK(after(12, stop, {usual}).advice.name == "too_few_stops");
  stop.containers.push_back({"has-its-own-hook", std::nullopt, 9s});
  CHECK(advice(stop).name == "keep_sleep");
}

TEST_CASE("the median is exact") {
  WorkloadHistory history;
  for (const Duration time : {Duration{10600ms}, Duration{2h}, Duration{1h}}) {
    history.add({.duration = time});
  }
  CHECK(history.median_duration() == 1h);
  history.add({.duration = 1s});
  CHECK(history.median_duration() == 30min + 5300ms);
}

}  // namespace
}  // namespace ebbtide::stops
