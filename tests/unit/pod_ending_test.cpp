#include <fmt/format.h>

#include "catch.hpp"
#include "ebbtide/core/time.hpp"
#include "ebbtide/rollout/ending.hpp"
#include "ebbtide/rollout/pod_table.hpp"
#include "results.hpp"

namespace ebbtide::rollout {
namespace {

using Kind = Ending::Kind;
using Grade = Verdict::Grade;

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

/// The ending of a pod that was `before` when it was deleted, and `after` when it went away.
Ending ending_of(std::string_view before, std::string_view after, std::string_view init = "") {
  PodTable table;
  table.update(pod(deleted, "Running", before));
  table.remove(pod(deleted_again, "Failed", after, init));
  const auto ended = table.take_ended();
  REQUIRE(ended.size() == 1);
  return judge_ending(ended.front());
}

TEST_CASE("a verdict is read from the start of a termination message") {
  const auto lost =
      parse_verdict("deadline after 2s: verdict lost (a_b, c), 1 request cut; x").value();
  CHECK(lost.grade == Grade::lost);
  CHECK(lost.doubts == std::vector<std::string>{"a_b", "c"});
  CHECK(lost.requests_cut == 1);
  CHECK(parse_verdict("drained after 2s: verdict clean; (x), 9 requests cut")->requests_cut == 0);
  CHECK(parse_verdict("drained after 2s: verdict unsure (a)\n")->grade == Grade::unsure);
  CHECK_FALSE(parse_verdict("drained after 3.1s: 0 connections left"));
  CHECK_FALSE(parse_verdict("drained after 3.1s: verdict cleanish"));
  CHECK_FALSE(parse_verdict("jury: verdict lost"));
  CHECK_FALSE(parse_verdict(""));
}

TEST_CASE("only a KILL at the end of the grace period counts as killed") {
  CHECK(ending_of(running, exited(137, 50)).kind == Kind::killed);
  CHECK(ending_of(running, exited(137, 50)).duration == 30s);
  CHECK(ending_of(running, exited(137, 25)).kind == Kind::error);
  CHECK(ending_of(running, exited(137, 50, "", "OOMKilled")).kind == Kind::error);
  CHECK(ending_of(running, exited(137, 50, "", "ContainerStatusUnknown")).kind == Kind::unseen);
  CHECK(ending_of(running, exited(0, 50)).kind == Kind::clean);
}

TEST_CASE("a verdict does not excuse a KILL, but it does excuse dying of TERM") {
  constexpr const char* clean = "drained after 1s: verdict clean; x";
  CHECK(ending_of(running, exited(137, 50, clean)).kind == Kind::killed);
  CHECK(ending_of(running, exited(143, 21, clean)).kind == Kind::clean);
  CHECK(ending_of(running, exited(143, 21)).kind == Kind::error);
}

TEST_CASE("a sidecar's end counts, and what ended before the deletion does not") {
  constexpr const char* lost = "deadline after 1s: verdict lost (requests_cut), 2 requests cut; x";
  const auto with_sidecar = ending_of(running, exited(0, 21), exited(0, 24, lost, "", "proxy"));
  CHECK(with_sidecar.kind == Kind::lost);
  CHECK(with_sidecar.container == "proxy");
  CHECK(with_sidecar.duration == 4s);
  CHECK(ending_of(running, exited(0, 21), exited(0, 10, lost, "", "init")).kind == Kind::clean);
  CHECK(ending_of(waiting, exited(1, 10, lost)).kind == Kind::not_running);
  CHECK(ending_of(waiting, waiting).kind == Kind::not_running);
}

TEST_CASE("a pod whose exit was not seen is never clean") {
  CHECK(ending_of(running, running).kind == Kind::unseen);
  CHECK(ending_of(running, waiting).kind == Kind::unseen);
  CHECK(ending_of(running, "").kind == Kind::unseen);
  PodTable table;
  table.replace({pod(alive, "Running", running)});
  table.replace({});
  CHECK(judge_ending(table.take_ended().at(0)).kind == Kind::unseen);
}

TEST_CASE("an exit that was seen is kept when the kubelet loses the container") {
  PodTable table;
  table.update(pod(deleted, "Running", running));
  table.update(pod(deleted, "Running", exited(137, 50)));
  table.update(pod(deleted, "Failed", exited(137, 55, "", "ContainerStatusUnknown")));
  CHECK(judge_ending(table.take_ended().at(0)).kind == Kind::killed);
  table.replace({});
  CHECK(table.take_ended().empty());
}

TEST_CASE("a pod that was evicted long before its deletion is no old pod of the rollout") {
  PodTable table;
  table.update(pod(alive, "Failed", exited(137, 10)));
  table.remove(pod(deleted_again, "Failed", exited(137, 10)));
  CHECK(table.take_ended(true).empty());
}

}  // namespace
}  // namespace ebbtide::rollout
