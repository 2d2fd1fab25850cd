#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ebbtide/base/core/address.hpp"
#include "ebbtide/base/core/time.hpp"
#include "ebbtide/cluster/kube/value.hpp"

namespace ebbtide::stops {

/// A port that a container declares or that the kubelet probes. Its use is told from its name.
struct PodPort {
  Port number = 0;  ///< 0 for a probe that runs a command.
  std::string name;
  /// The period of the readiness probe. The kubelet ends the other probes when a stop begins.
  std::optional<Duration> probe_period;
  std::string container;  ///< The one that declares it.

  bool serves_metrics() const;
  bool serves_streams() const;  ///< gRPC or websockets.
  bool serves_clients() const;  ///< Anything but metrics and health checks.
};

/// What a pod's annotations and spec say that the advice needs.
struct PodSetup {
  std::string status;  ///< `ebbtide/status`: what the fleet's policy did with the pod, or why not.
  std::string preset;  ///< The values of `ebbtide/preset` and `ebbtide/preset.NAME`, with commas.
  std::vector<PodPort> ports;

  /// The policy of 0.2.0 wrote no status, so this is false for its pods.
  bool was_injected() const {
    return status.starts_with("protected") || status.starts_with("observed");
  }
};

PodSetup read_setup(const kube::Value& pod);

}  // namespace ebbtide::stops
