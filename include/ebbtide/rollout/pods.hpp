#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ebbtide/rollout/workload.hpp"

/// Which pods are a workload's, and what they say about its rollout.
namespace ebbtide::rollout {

/// The owner reference that is an object's controller; empty if it has none.
struct Owner {
  std::string api_version;
  std::string kind;
  std::string name;
  std::string uid;
};

struct ReplicaSet {
  std::string uid;
  Owner owner;
  bool ever_synced = false;
  std::optional<std::int64_t> terminating;
};

struct Pod {
  std::string name;
  std::string node;
  Owner owner;
  std::string revision;  ///< The hash that its controller labelled it with.
  std::string deadline;  ///< Its deletionTimestamp: when the grace period ends.
  bool ready = false;
  bool finished = false;  ///< Succeeded or Failed: no container runs.
};

ReplicaSet read_replica_set(const kube::Value& object);
Pod read_pod(const kube::Value& object);

/// The terminating pods of a Deployment by its ReplicaSets' reports, unless one of them is silent.
std::optional<std::int64_t> sum_terminating(const Workload& workload,
                                            std::span<const ReplicaSet> sets);

/// Whether `pod` belongs to the workload, or to an earlier one that had its kind and name.
bool owns(const Workload& workload, std::span<const ReplicaSet> sets, const Pod& pod);

struct RolloutState {
  Progress progress;
  std::optional<std::int64_t> terminating;
  std::vector<Pod> pods;  ///< Those that are terminating, if the pods were listed.
};

/// The state, given only that `terminating` pods, at least one, are reported.
RolloutState judge_report(const Workload& workload, std::int64_t terminating);

/// The state, given all of the workload's pods. A status lags behind its pods, so the rollout is
/// complete only if both say so.
RolloutState judge_pods(const Workload& workload, std::span<const Pod> pods);

}  // namespace ebbtide::rollout
