#pragma once

#include <optional>
#include <string>

#include "ebbtide/kube/access.hpp"
#include "ebbtide/machine/hold.hpp"
#include "ebbtide/report/log.hpp"
#include "ebbtide/rollout/workload.hpp"

/// The commands that talk to an API server. Each returns its exit status, or throws Fatal or
/// kube::Interrupted.
namespace ebbtide::commands {

struct ClusterRequest {
  kube::ClusterOptions cluster;
  std::optional<Duration> timeout;
  bool json = false;
};

struct RolloutRequest : ClusterRequest {
  bool verify = false;
};

struct MachineRequest : ClusterRequest {
  machine::HookOptions hook;
  std::string name;  ///< Empty for every Machine that `selector` matches.
  std::string selector;
  bool all_namespaces = false;
  CommandLine command;
  std::optional<Duration> command_timeout;
  Duration command_grace = 20s;
};

int rollout_wait(const rollout::WorkloadName& workload, const RolloutRequest& request,
                 report::Log& log);

int machine_hook(const MachineRequest& request, report::Log& log);
int machine_hold(const MachineRequest& request, report::Log& log);
int machine_release(const MachineRequest& request, report::Log& log);
int machine_status(const MachineRequest& request, report::Log& log);

}  // namespace ebbtide::commands
