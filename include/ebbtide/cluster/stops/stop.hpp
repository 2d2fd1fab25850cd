#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ebbtide/cluster/kube/encoding.hpp"
#include "ebbtide/cluster/stops/message.hpp"
#include "ebbtide/cluster/stops/pod_setup.hpp"

namespace ebbtide::stops {

/// A number for each result.
class EndingCounts {
 public:
  std::uint64_t& operator[](PodEnding result) { return counts_.at(static_cast<unsigned>(result)); }
  std::uint64_t operator[](PodEnding result) const {
    return counts_.at(static_cast<unsigned>(result));
  }
  report::Json to_json() const;

 private:
  std::array<std::uint64_t, all_endings.size()> counts_{};
};

/// What began a stop. The lines call it `cause`.
enum class Trigger {
  deleted,    ///< By a rollout, a scale-down or a person.
  evicted,    ///< Deleted by an eviction or a preemption.
  node,       ///< Stopped by the kubelet, for lack of resources or to shut down.
  restarted,  ///< One container ended, after a failed probe or a crash, and the pod stays.
  exited,     ///< The pod ended by itself, as a Job's does.
};

/// A node's clock may differ from the API server's or the watcher's by this much.
inline constexpr std::chrono::seconds worst_clock_error = 10s;

/// One container's part in its pod's stop.
struct ContainerTimes {
  std::string name;
  std::optional<Duration> sleep;  ///< Nothing if it left no verdict.
  std::optional<Duration> duration;
};

/// How one pod ended, or one container that was restarted.
struct Stop {
  kube::Timestamp time;  ///< When the watcher saw the end.
  std::string namespace_name;
  std::string workload;
  std::string pod;
  std::string uid;
  std::string node;
  Trigger trigger = Trigger::deleted;
  PodEnding result = PodEnding::not_running;
  std::string container;                     ///< The one that decided `result`.
  std::optional<std::int64_t> exit_code;     ///< That container's.
  std::string reason;                        ///< The kubelet's word for its exit: OOMKilled.
  std::optional<kube::Timestamp> exited_at;  ///< The last exit, by the node's clock.
  std::optional<Duration> duration;          ///< From the deletion to the last exit.
  std::optional<Duration> grace_period;
  std::optional<Message> message;  ///< Those of all its containers, combined.
  std::vector<ContainerTimes> containers;
  PodSetup setup;
  /// How many other pods of the workload were ready when this one ended.
  std::optional<std::uint64_t> siblings;

  /// Equal for every line about one stop, even those of different watchers.
  std::uint64_t identity() const;
  /// Whether the pod's replacement starts only once it has gone.
  bool is_replaced_after_exit() const {
    return workload.starts_with("statefulset/") || workload.starts_with("daemonset/");
  }
  /// Whether clients that keep their connections are sent away in good order after the sleep.
  bool dismisses_clients() const;
  /// `duration`, or ebbtide's own time if that is longer. The latter does not depend on the node's
  /// clock, and is known even where there was no deletion to count from.
  std::optional<Duration> best_duration() const {
    return message && message->elapsed > duration ? message->elapsed : duration;
  }
  /// Whether a pod that may have been serving ended with no verdict.
  bool is_unverified() const {
    return (!message || result == PodEnding::unseen) && result != PodEnding::not_running &&
           trigger != Trigger::exited;
  }
  /// Whether the pod was taken out of its Services. Only then does the end of its traffic show how
  /// late the balancers are.
  bool was_withdrawn() const { return trigger == Trigger::deleted || trigger == Trigger::evicted; }
};

/// One clause on how it ended: `container web exited with status 0 after 3s; verdict clean`.
std::string describe(const Stop& stop);

/// The values of --fail-on: names of results, and `unverified`.
struct FailOn {
  std::vector<std::string> names;

  static std::vector<std::string> choices();
  static Result<std::string> parse_name(std::string_view text);

  bool has(std::string_view name) const;
  bool has_unverified() const { return has("unverified"); }
  bool matches(const Stop& stop) const;
};

}  // namespace ebbtide::stops
