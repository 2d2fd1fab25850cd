#include <fmt/format.h>

#include "catch.hpp"
#include "ebbtide/base/core/time.hpp"
#include "ebbtide/cluster/stops/ending.hpp"
#include "ebbtide/cluster/stops/pod_table.hpp"
#include "results.hpp"

namespace ebbtide::stops {
namespace {

const std::string running = R"({"name":"main","state":{"running":{}}})";
const std::string waiting = R"({"name":"main","state":{"waiting":{}}})";

/// Every deletion here begins at second 20, and its grace period ends at second 50.
std::string exited(int code, int second, std::string_view message = "",
                   std::string_view reason = "", std::string_view name = "main") {
  return fmt::format(R"({{"name":"{}","state":{{"terminated":{{"exitCode":{},"message":"{}",)"
                     R"("reason":"{}","finishedAt":"2026-01-01T00:00:{}Z"}}}}}})",
                     name, code, message, reason, second);
}

constexpr const char* alive = R"("uid":"1")";
constexpr const char* deleted =
    R"("uid":"1","deletionTimestamp":"2026-01-01T00:00:50Z","deletionGracePeriodSeconds":30)";
constexpr const char* deleted_again =
    R"("uid":"1","deletionTimestamp":"2026-01-01T00:00:59Z","deletionGracePeriodSeconds":0)";

Pod pod(std::string_view metadata, std::string_view phase, std::string_view containers,
        std::string_view init = "") {
  return read_pod(value_of(kube::Value::parse(
      fmt::format(R"({{"metadata":{{{}}},"spec":{{"nodeName":"n"}},"status":{{"phase":"{}",)"
                  R"("containerStatuses":[{}],"initContainerStatuses":[{}]}}}})",
                  metadata, phase, containers, init))));
}

/// A table whose first list had these pods.
PodTable listed(const std::vector<Pod>& pods = {}) {
  PodTable table;
  table.begin_list();
  for (const auto& each : pods) table.update(each);
  table.end_list();
  return table;
}

/// A container that runs again, after an exit at this second.
std::string restarted(int code, int second) {
  return fmt::format(R"({{"name":"main","state":{{"running":{{}}}},"lastState":{{"terminated":)"
                     R"({{"exitCode":{},"finishedAt":"2026-01-01T00:00:{}Z"}}}}}})",
                     code, second);
}

/// The ending of a pod that was `before` when it was deleted, and `after` when it went away.
Stop ending_of(std::string_view before, std::string_view after, std::string_view init = "") {
  auto table = listed();
  table.update(pod(deleted, "Running", before));
  table.remove(pod(deleted_again, "Failed", after, init));
  const auto ended = table.take_ended();
  REQUIRE(ended.size() == 1);
  return judge_ending(ended.front());
}

TEST_CASE("only a KILL at the end of the grace period counts as killed") {
  CHECK(ending_of(running, exited(137, 50)).result == PodEnding::killed);
  CHECK(ending_of(running, exited(137, 50)).duration == 30s);
  CHECK(ending_of(running, exited(137, 25)).result == PodEnding::error);
  CHECK(ending_of(running, exited(137, 50, "", "OOMKilled")).result == PodEnding::error);
  CHECK(ending_of(running, exited(137, 50, "", "ContainerStatusUnknown")).result ==
        PodEnding::unseen);
  CHECK(ending_of(running, exited(0, 50)).result == PodEnding::clean);
}

TEST_CASE("a node's clock that is behind neither hides a KILL nor gives a negative time") {
  CHECK(ending_of(running, exited(137, 45)).result == PodEnding::killed);
  CHECK(ending_of(running, exited(0, 15)).result == PodEnding::clean);
  CHECK(ending_of(running, exited(0, 15)).duration == 0s);
}

TEST_CASE("a verdict does not excuse a KILL, but it does excuse dying of TERM") {
  constexpr const char* clean = "drained after 1s: verdict clean; x";
  CHECK(ending_of(running, exited(137, 50, clean)).result == PodEnding::killed);
  CHECK(ending_of(running, exited(143, 21, clean)).result == PodEnding::clean);
  CHECK(ending_of(running, exited(143, 21)).result == PodEnding::error);
}

TEST_CASE("a sidecar's end counts, and what ended before the deletion does not") {
  constexpr const char* lost = "deadline after 1s: verdict lost (requests_cut), 2 requests cut; x";
  const auto with_sidecar = ending_of(running, exited(0, 21), exited(0, 24, lost, "", "proxy"));
  CHECK(with_sidecar.result == PodEnding::lost);
  CHECK(with_sidecar.container == "proxy");
  CHECK(with_sidecar.duration == 4s);
  CHECK(ending_of(running, exited(0, 21), exited(0, 10, lost, "", "init")).result ==
        PodEnding::clean);
  CHECK(ending_of(waiting, exited(1, 10, lost)).result == PodEnding::not_running);
  CHECK(ending_of(waiting, waiting).result == PodEnding::not_running);
}

TEST_CASE("a pod whose exit was not seen is never clean") {
  CHECK(ending_of(running, running).result == PodEnding::unseen);
  CHECK(ending_of(running, waiting).result == PodEnding::unseen);
  CHECK(ending_of(running, "").result == PodEnding::unseen);
  auto table = listed();
  table.update(pod(alive, "Running", running));
  table.begin_list();
  table.end_list();
  CHECK(judge_ending(table.take_ended().at(0)).result == PodEnding::unseen);
}

TEST_CASE("an exit that was seen is kept when the kubelet loses the container") {
  auto table = listed();
  table.update(pod(deleted, "Running", running));
  table.update(pod(deleted, "Running", exited(137, 50)));
  table.update(pod(deleted, "Failed", exited(137, 55, "", "ContainerStatusUnknown")));
  CHECK(judge_ending(table.take_ended().at(0)).result == PodEnding::killed);
  table.begin_list();
  table.end_list();
  CHECK(table.take_ended().empty());
}

TEST_CASE("a pod that ends by itself is noted then, and not again at its deletion") {
  auto table = listed({pod(alive, "Running", running)});
  table.update(pod(alive, "Succeeded", exited(0, 10)));
  CHECK(judge_ending(table.take_ended().at(0)).trigger == Trigger::exited);
  table.remove(pod(deleted_again, "Succeeded", exited(0, 10)));
  CHECK(table.take_ended(true).empty());
}

TEST_CASE("what had ended before the first list is never noted") {
  auto table = listed({pod(deleted, "Failed", exited(137, 50))});
  table.remove(pod(deleted_again, "Failed", exited(137, 50)));
  CHECK(table.take_ended(true).empty());
}

TEST_CASE("each restart of a container is noted once") {
  auto table = listed({pod(alive, "Running", restarted(1, 10))});
  for (const int second : {10, 15, 10, 15})
    table.update(pod(alive, "Running", restarted(137, second)));
  const auto ended = table.take_ended();
  REQUIRE(ended.size() == 1);
  CHECK(judge_ending(ended[0]).trigger == Trigger::restarted);
}

TEST_CASE("an exit with 137 is a KILL only if the container had been asked to stop") {
  const auto result = [](std::string_view message, std::string_view reason) {
    return judge_ending(pod(alive, "Failed", exited(137, 50, message, reason))).result;
  };
  constexpr const char* asked = "verdict clean: the wait ended 1.0s after the stop request";
  CHECK(result("", "Error") == PodEnding::error);
  CHECK(result(asked, "Error") == PodEnding::killed);
  CHECK(result(asked, "RestartingAllContainers") == PodEnding::error);
}

TEST_CASE("callers are named after the pods and nodes that have their addresses now") {
  const auto at = [](const char* name, const char* address) {
    return Pod{.name = name,
               .namespace_name = "shop",
               .node = "n",
               .ready = true,
               .addresses = {parse_address(address).value()},
               .node_addresses = {parse_address("192.168.0.4").value()}};
  };
  auto table = listed({at("gone", "10.1.0.7"), at("cart", "10.1.0.8")});
  CHECK(table.ready_siblings(at("gone", "10.1.0.7")) == 1);
  table.remove(at("gone", "10.1.0.7"));
  CHECK(table.ready_siblings(at("gone", "10.1.0.7")) == 0);
  std::vector<RecordedCaller> callers{
      {"10.1.0.7"}, {"10.1.0.8"}, {"192.168.0.4"}, {"10.1.0.1"}, {"10.1.0.9"}};
  table.name_callers(at("web", "10.1.0.9"), callers);
  CHECK(texts_of(callers, &RecordedCaller::name) ==
        std::vector<std::string>{"", "shop/pod/cart", "node/n", "node/n", "self"});
}

TEST_CASE("a preset is read from a label as from an annotation") {
  for (const char* const place : {"labels", "annotations"}) {
    const auto metadata = fmt::format(R"("{}":{{"ebbtide/preset":"Worker"}})", place);
    CHECK(pod(metadata, "Running", running).setup.preset == "worker");
  }
}

TEST_CASE("a pod's workload is told from its owner's name") {
  const auto of = [](const char* kind, const char* name) {
    return workload_of({.name = "p", .owner = {.kind = kind, .name = name}, .revision = "5d8f"});
  };
  CHECK(of("ReplicaSet", "my-web-5d8f") == "deployment/my-web");
  CHECK(of("ReplicaSet", "my-web") == "replicaset/my-web");
  CHECK(of("StatefulSet", "db") == "statefulset/db");
  CHECK(of("Job", "backup-29530080") == "cronjob/backup");
  CHECK(of("Job", "migrate-20260301") == "job/migrate-20260301");
  CHECK(of("Node", "node-1") == "pod/p");
  CHECK(of("", "") == "pod/p");
  CHECK(workload_of(pod(R"("labels":{"rollouts-pod-template-hash":"5d8f"},"ownerReferences":)"
                        R"([{"kind":"ReplicaSet","name":"web-5d8f","controller":true}])",
                        "Running", running)) == "rollout/web");
}

}  // namespace
}  // namespace ebbtide::stops
