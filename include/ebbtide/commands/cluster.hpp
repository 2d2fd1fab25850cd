#pragma once

#include <optional>
#include <string>

#include "ebbtide/kube/access.hpp"
#include "ebbtide/kube/hook.hpp"
#include "ebbtide/kube/workload.hpp"
#include "ebbtide/report/log.hpp"

/// The commands that talk to an API server. Each returns its exit status, or throws Fatal or
/// kube::Interrupted.
namespace ebbtide::commands {

struct ClusterRequest {
  kube::ClusterOptions cluster;
  std::optional<Duration> timeout;
  bool json = false;
};

struct MachineRequest : ClusterRequest {
  kube::HookOptions hook;
  std::string name;  ///< Empty for every Machine that `selector` matches.
  std::string selector;
  bool all_namespaces = false;
  CommandLine command;
  std::optional<Duration> command_timeout;
};

int rollout_wait(const kube::WorkloadName& workload, const ClusterRequest& request,
                 report::Log& log);

int machine_hook(const MachineRequest& request, report::Log& log);
int machine_hold(const MachineRequest& request, report::Log& log);
int machine_release(const MachineRequest& request, report::Log& log);
int machine_status(const MachineRequest& request, report::Log& log);

}  // namespace ebbtide::commands
