#include "ebbtide/commands/cluster_link.hpp"
#include "ebbtide/rollout/wait.hpp"

namespace ebbtide::commands {

int rollout_wait(const rollout::WorkloadName& workload, const RolloutRequest& request,
                 report::Log& log) {
  ClusterLink link{request, log};
  const rollout::WaitSettings settings{.workload = workload,
                                       .start = link.start,
                                       .timeout = request.timeout,
                                       .verify = request.verify,
                                       .print_json = request.json};
  return static_cast<int>(rollout::wait_for_rollout(link.api, settings, log));
}

}  // namespace ebbtide::commands
