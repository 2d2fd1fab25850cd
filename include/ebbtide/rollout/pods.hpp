#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ebbtide/kube/encoding.hpp"
#include "ebbtide/rollout/verdict.hpp"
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
  bool scaled_to_zero = false;
};

/// One entry of a pod's containerStatuses or initContainerStatuses.
struct Container {
  std::string name;
  bool is_init = false;  ///< Native sidecars are init containers too.
  /// Its exit belongs to the pod's stop: it is running or may be, or PodTable saw it running when
  /// the deletion began.
  bool awaited = false;
  /// This and the fields below are set once the kubelet has seen it exit.
  std::optional<std::int64_t> exit_code;
  std::string reason;
  std::optional<kube::Timestamp> finished_at;
  std::optional<Verdict> verdict;
};

/// The grace period of a pod that is being deleted.
struct StopTimes {
  kube::Timestamp begun;
  kube::Timestamp deadline;
};

struct Pod {
  std::string uid;
  std::string name;
  std::string node;
  Owner owner;
  std::string revision;  ///< The hash that its controller labelled it with.
  std::string deadline;  ///< Its deletionTimestamp: when the grace period ends.
  bool ready = false;
  bool finished = false;          ///< Its phase is Succeeded or Failed.
  std::optional<StopTimes> stop;  ///< Unknown for a pod that was deleted with no grace period.
  std::vector<Container> containers;
  bool end_noted = false;  ///< PodTable has handed it over as ended, or never will.
};

ReplicaSet read_replica_set(const kube::Value& object);
Pod read_pod(const kube::Value& object);

/// Adds up the terminatingReplicas of a Deployment's ReplicaSets. The sum is unknown if one that
/// has been synced lacks the field.
std::optional<std::int64_t> sum_terminating(const Workload& workload,
                                            std::span<const ReplicaSet> sets);

/// Whether `pod` belongs to the workload, or to an earlier one that had its kind and name.
bool owns(const Workload& workload, std::span<const ReplicaSet> sets, const Pod& pod);

/// A pod that is not being deleted although its ReplicaSet is scaled to zero, or null.
const Pod* find_surplus(std::span<const ReplicaSet> sets, std::span<const Pod> pods);

struct RolloutState {
  Progress progress;
  std::optional<std::int64_t> terminating;
  std::vector<Pod> pods;  ///< Those that are terminating, unless only their number is known.
};

/// The state of a rollout that has `terminating` pods, which must be at least one.
RolloutState judge_report(const Workload& workload, std::int64_t terminating);

/// The state of a rollout, given all of the workload's pods. A status lags behind its pods, so the
/// rollout is complete only if the status and the pods both show that.
RolloutState judge_pods(const Workload& workload, std::span<const Pod> pods);

}  // namespace ebbtide::rollout
