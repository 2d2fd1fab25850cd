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

struct MachineRequest : ClusterRequest {
  machine::HookOptions hook;
  std::string name;  ///< Empty for every Machine that `selector` matches.
  std::string selector;
  bool all_namespaces = false;
  CommandLine command;
  std::optional<Duration> command_timeout;
};

int rollout_wait(const rollout::WorkloadName& workload, const ClusterRequest& request,
                 report::Log& log);

int machine_hook(const MachineRequest& request, report::Log& log);
int machine_hold(const MachineRequest& request, report::Log& log);
int machine_release(const MachineRequest& request, report::Log& log);
int machine_status(const MachineRequest& request, report::Log& log);

}  // namespace ebbtide::commands

// The former names, until the command line uses the new ones.
namespace ebbtide::kube {
using machine::HookOptions, machine::HookStage, machine::parse_condition, machine::PauseCondition,
    machine::Provider;
using rollout::parse_workload_name, rollout::WorkloadName;
}  // namespace ebbtide::kube
