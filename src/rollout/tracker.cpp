#include "ebbtide/rollout/tracker.hpp"

#include "ebbtide/core/exit.hpp"

namespace ebbtide::rollout {
namespace {

kube::Resource resource_of(const kube::Api& api, WorkloadKind kind) {
  const auto& names = names_of(kind);
  return {names.group, "v1", names.plural, api.namespace_name()};
}

kube::Value require(const kube::Reply& reply) {
  if (!reply.ok()) throw Fatal(ExitCode::failed, reply.problem);
  return reply.body;
}

Workload get_workload(kube::Api& api, const WorkloadName& id) {
  const auto reply = api.get(resource_of(api, id.kind), id.name);
  if (reply.kind == kube::Reply::Kind::missing) {
    throw Fatal(ExitCode::failed, "it does not exist in namespace " + api.namespace_name());
  }
  return or_fatal(read_workload(id.kind, require(reply)), ExitCode::failed);
}

std::vector<ReplicaSet> list_replica_sets(kube::Api& api, const Workload& workload) {
  std::vector<ReplicaSet> sets;
  require(api.list(
      resource_of(api, WorkloadKind::replica_set), workload.selector,
      [&](const kube::Value& item) { sets.push_back(read_replica_set(item)); },
      [&] { sets.clear(); }));
  return sets;
}

std::vector<Pod> list_pods(kube::Api& api, const Workload& workload,
                           std::span<const ReplicaSet> sets) {
  std::vector<Pod> pods;
  const auto keep_if_owned = [&](const kube::Value& item) {
    if (auto pod = read_pod(item); owns(workload, sets, pod)) pods.push_back(std::move(pod));
  };
  require(api.list({"", "v1", "pods", api.namespace_name()}, workload.selector, keep_if_owned,
                   [&] { pods.clear(); }));
  return pods;
}

bool still_complete(const Workload& before, const Workload& after) {
  return after.uid == before.uid && after.generation == before.generation &&
         after.progress.stage == RolloutStage::complete;
}

}  // namespace

RolloutState look_at_rollout(kube::Api& api, const WorkloadName& id, Detail detail) {
  const auto workload = get_workload(api, id);
  if (workload.progress.stage == RolloutStage::failed) {
    return {.progress = workload.progress, .terminating = workload.terminating};
  }
  // A reported number spares the server a list, but a reported 0 may be a moment old.
  const auto suffices = [&](std::int64_t count) { return detail == Detail::count && count > 0; };
  auto reported = workload.terminating.value_or(0);
  std::vector<ReplicaSet> sets;
  if (id.kind == WorkloadKind::deployment && !suffices(reported)) {
    sets = list_replica_sets(api, workload);
    reported = sum_terminating(workload, sets).value_or(0);
  }
  if (suffices(reported)) return judge_report(workload, reported);

  auto state = judge_pods(workload, list_pods(api, workload, sets));
  if (state.progress.stage == RolloutStage::complete &&
      !still_complete(workload, get_workload(api, id))) {
    state.progress = {RolloutStage::rolling, "it changed while its pods were listed"};
  }
  return state;
}

}  // namespace ebbtide::rollout
